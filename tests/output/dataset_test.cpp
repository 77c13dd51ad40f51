// These tests read VTK files back with VTK's own readers.
#include "output/dataset.hpp"

#include <vtkCellData.h>
#include <vtkDataArray.h>
#include <vtkDataSet.h>
#include <vtkMultiBlockDataSet.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkSmartPointer.h>
#include <vtkXMLGenericDataObjectReader.h>

#include <cmath>
#include <locale>
#include <random>
#include <tuple>

#include "tests/output/scratch.hpp"

namespace fieldfold::output {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Reals = std::vector<double>;

const std::string awkward = "E<\"x\">&amp;\t\u03c6";
const Stamp stamp{0.1, 1.0 / 3, 12345, true, 3};

template <class Data = vtkDataSet>
vtkSmartPointer<Data> read(const Path& path) {
  vtkNew<vtkXMLGenericDataObjectReader> reader;
  reader->SetFileName(path.c_str());
  reader->Update();
  if (Data* data = Data::SafeDownCast(reader->GetOutput())) return data;
  throw Error("VTK cannot read " + path.string());
}

Reals values(vtkFieldData* data, const std::string& name) {
  Reals found;
  vtkDataArray* array = data->GetArray(name.c_str());
  for (vtkIdType i = 0; array != nullptr && i < array->GetNumberOfValues(); ++i) {
    found.push_back(array->GetVariantValue(i).ToDouble());
  }
  return found;
}

Reals bounds(vtkDataSet* data) { return {data->GetBounds(), data->GetBounds() + 6}; }

Reals noise(std::size_t size) {
  std::mt19937_64 random(size);
  Reals found(size);
  for (double& value : found) value = std::normal_distribution()(random);
  return found;
}

/// Makes a mesh with `cells` cells along x and one along y.
Mesh strip(int cells, bool uniform = true) {
  Mesh mesh{{Reals(), Reals{1.0 / 3, 4.0 / 3}, Reals{0}}, uniform, {0.5, 1, 1}};
  for (int i = 0; i <= cells; ++i) mesh.points[0].push_back(uniform ? 1000.25 + 0.5 * i : i * i);
  return mesh;
}

void expect_stamp(vtkDataSet* data) {
  EXPECT_THAT(values(data->GetFieldData(), "interval"), ElementsAre(stamp.begin, stamp.end));
  EXPECT_THAT(values(data->GetFieldData(), "samples"), ElementsAre(12345));
  EXPECT_THAT(values(data->GetFieldData(), "cut_short"), ElementsAre(1));
  EXPECT_THAT(values(data->GetFieldData(), "bin"), ElementsAre(3));
}

class Formats : public Scratch, public testing::WithParamInterface<std::tuple<bool, bool, Format::Compression>> {
 protected:
  const Format format{std::get<0>(GetParam()), std::get<1>(GetParam()), std::get<2>(GetParam())};

  Reals stored(Reals reals) const {
    for (double& value : reals) value = format.single_precision ? static_cast<float>(value) : value;
    return reals;
  }
};

TEST_P(Formats, GridsReadBack) {
  // The sizes cover every remainder of base64's triplets, and more than one of VTK's blocks and of our buffers.
  for (const int cells : {1, 2, 3, 20'000}) {
    for (const bool uniform : {true, false}) {
      const Mesh mesh = strip(cells, uniform);
      const Path path = out / (uniform ? "a.vti" : "a.vtr");
      const std::vector<Array> arrays{{awkward, {}, true, noise(2 * cells + 2)},
                                      {"U", {"x", "<y>"}, false, noise(2 * cells)},
                                      {"n", {}, false, std::vector<std::int64_t>(cells, (1LL << 60) + 1)}};
      write_grid(path, mesh, {0, cells, 0, 1, 0, 0}, arrays, stamp, format);
      const auto grid = read(path);
      EXPECT_THAT(bounds(grid), ElementsAre(mesh.points[0][0], mesh.points[0][cells], 1.0 / 3, 4.0 / 3, 0, 0));
      EXPECT_EQ(values(grid->GetPointData(), awkward), stored(noise(2 * cells + 2)));
      ASSERT_EQ(values(grid->GetCellData(), "U"), stored(noise(2 * cells)));
      EXPECT_STREQ(grid->GetCellData()->GetArray("U")->GetComponentName(1), "<y>");
      EXPECT_EQ(grid->GetCellData()->GetArray("n")->GetVariantValue(0).ToLongLong(), (1LL << 60) + 1);
      expect_stamp(grid);
    }
  }
}

TEST_P(Formats, PiecesReadAsOne) {
  for (const bool uniform : {true, false}) {
    const std::string kind = uniform ? "vti" : "vtr";
    const Mesh mesh = strip(3, uniform);
    const std::vector<Piece> pieces{{"0." + kind, {0, 2, 0, 1, 0, 0}}, {"&1." + kind, {2, 3, 0, 1, 0, 0}}};
    const std::vector<Array> left{{awkward, {}, false, Reals{1, 2}}, {"p", {}, true, Reals{1, 2, 3, 5, 6, 7}}};
    const std::vector<Array> right{{awkward, {}, false, Reals{3}}, {"p", {}, true, Reals{3, 4, 7, 8}}};
    write_grid(out / pieces[0].file, mesh, pieces[0].extent, left, stamp, format);
    write_grid(out / pieces[1].file, mesh, pieces[1].extent, right, stamp, format);
    write_pieces(out / ("a.p" + kind), mesh, pieces, left, stamp, format);
    const auto grid = read(out / ("a.p" + kind));
    EXPECT_THAT(bounds(grid), ElementsAre(mesh.points[0][0], mesh.points[0][3], 1.0 / 3, 4.0 / 3, 0, 0));
    EXPECT_THAT(values(grid->GetCellData(), awkward), ElementsAre(1, 2, 3));
    EXPECT_THAT(values(grid->GetPointData(), "p"), ElementsAre(1, 2, 3, 4, 5, 6, 7, 8));
    expect_stamp(grid);

    write_blocks(out / "a.vtm", pieces);
    const auto blocks = read<vtkMultiBlockDataSet>(out / "a.vtm");
    ASSERT_EQ(blocks->GetNumberOfBlocks(), 2);
    EXPECT_EQ(bounds(vtkDataSet::SafeDownCast(blocks->GetBlock(1)))[0], mesh.points[0][2]);
  }
}

TEST_P(Formats, PointsReadBack) {
  for (const int count : {0, 1, 1000}) {
    const Reals positions = noise(3 * count);
    write_points(out / "s.vtp", positions, std::vector<Array>{{"energy", {}, true, noise(count)}}, format);
    const auto cloud = read(out / "s.vtp");
    ASSERT_EQ(cloud->GetNumberOfPoints(), count);
    EXPECT_EQ(cloud->GetNumberOfCells(), count);
    EXPECT_EQ(values(cloud->GetPointData(), "energy"), stored(noise(count)));
    for (int i = 0; i < count; ++i) ASSERT_EQ(cloud->GetPoint(i)[2], positions[3 * i + 2]);
  }
}

TEST_P(Formats, AFullDiskIsAnErrorAndLeavesNothing) {
  for (const rlim_t room : {0, 500, 300'000}) {
    const std::string error = error_of([&] {
      const FullDisk full(room);
      write_grid(out / "a.vti", strip(100'000), {0, 100'000, 0, 1, 0, 0},
                 std::vector<Array>{{"x", {}, false, noise(100'000)}}, stamp, format);
    });
    EXPECT_THAT(error, AllOf(HasSubstr("a.vti"), HasSubstr("too large")));
    EXPECT_THAT(files(), IsEmpty());
  }
}

TEST_P(Formats, TheSolversLocaleChangesNoByte) {
  struct German : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const auto write = [&](const Path& folder) {
    const std::vector<Array> arrays{{"U", {"x", "y"}, false, noise(4000)}, {"p", {}, false, noise(2000)}};
    const Extent extent{0, 2000, 0, 1, 0, 0};
    write_grid(folder / "a.vti", strip(2000), extent, arrays, stamp, format);
    write_grid(folder / "a.vtr", strip(2000, false), extent, arrays, stamp, format);
    write_pieces(folder / "a.pvti", strip(2000), std::vector<Piece>{{"a.vti", extent}}, arrays, stamp, format);
    write_points(folder / "s.vtp", noise(6000), arrays, format);
  };
  write(out / "plain");
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new German));
  write(out / "german");
  std::locale::global(before);
  for (const auto& [name, text] : tree(out / "plain")) EXPECT_TRUE(text == text_of(out / "german" / name)) << name;
}

INSTANTIATE_TEST_SUITE_P(Each, Formats,
                         testing::Combine(testing::Bool(), testing::Bool(),
                                          testing::Values(Format::Compression::none, Format::Compression::lz4,
                                                          Format::Compression::zlib)));

using Grids = Scratch;

TEST_F(Grids, MayHaveNoValidValue) {
  const std::vector<Array> arrays{{"a", {}, false, Reals{NAN, NAN}},
                                  {"b", {"x", "y"}, false, Reals{NAN, HUGE_VAL, 1e300, 0}}};
  write_grid(out / "a.vti", strip(2), {0, 2, 0, 1, 0, 0}, arrays, stamp, {});
  const auto grid = read(out / "a.vti");
  EXPECT_THAT(values(grid->GetCellData(), "a"), ElementsAre(testing::IsNan(), testing::IsNan()));
  EXPECT_THAT(values(grid->GetCellData(), "b"), ElementsAre(testing::IsNan(), HUGE_VAL, 1e300, 0));
}

TEST_F(Grids, RefuseAnArrayOfTheWrongSize) {
  const std::vector<Array> arrays{{"short", {}, true, Reals(3)}};
  EXPECT_THAT(error_of([&] {
                write_grid(out / "a.vti", strip(2), {0, 2, 0, 1, 0, 0}, arrays, stamp, {});
              }),
              HasSubstr("short has 3 values and not 6"));
}

}  // namespace
}  // namespace fieldfold::output
