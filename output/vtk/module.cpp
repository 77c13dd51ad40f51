#include "output/vtk/module.hpp"

#include <vtkBase64OutputStream.h>
#include <vtkBase64Utilities.h>
#include <vtkCallbackCommand.h>
#include <vtkCellArray.h>
#include <vtkCellData.h>
#include <vtkDoubleArray.h>
#include <vtkFloatArray.h>
#include <vtkImageData.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkPoints.h>
#include <vtkPolyData.h>
#include <vtkRectilinearGrid.h>
#include <vtkSmartPointer.h>
#include <vtkTypeInt64Array.h>
#include <vtkXMLImageDataWriter.h>
#include <vtkXMLPolyDataWriter.h>
#include <vtkXMLRectilinearGridWriter.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "output/text.hpp"

namespace fieldfold::output::vtk {
namespace {

using ArrayPointer = vtkSmartPointer<vtkDataArray>;

template <class Object>
vtkSmartPointer<Object> make() {
  auto* object = new Object;
  object->InitializeObjectBase();
  return vtkSmartPointer<Object>::Take(object);
}

/// The writers record each array's range. VTK would find it on a pool of threads, which takes the solver's cores.
template <class Base>
class SerialArray : public Base {
 protected:
  void ComputeRange(double range[2], int /*component: always the magnitude*/) override {
    const int components = this->GetNumberOfComponents();
    const auto* values = this->GetPointer(0);
    double low = VTK_DOUBLE_MAX;
    double high = VTK_DOUBLE_MIN;
    for (vtkIdType i = 0, size = this->GetNumberOfValues(); i < size; i += components) {
      const double value =
          components == 1 ? values[i] : std::inner_product(values + i, values + i + components, values + i, 0.0);
      low = std::min(low, value);  // In this order a NaN is passed over.
      high = std::max(high, value);
    }
    const bool squared = components > 1 && low <= high;
    range[0] = squared ? std::sqrt(low) : low;
    range[1] = squared ? std::sqrt(high) : high;
  }
};

/// Makes an array that reads the caller's memory.
template <class Base, class T>
ArrayPointer borrow(std::span<const T> values, int components = 1) {
  using Value = typename Base::ValueType;
  static_assert(sizeof(Value) == sizeof(T));
  const auto array = make<SerialArray<Base>>();
  array->SetNumberOfComponents(components);
  array->SetArray(reinterpret_cast<Value*>(const_cast<T*>(values.data())), values.size(), /*save=*/1);
  return array;
}

template <class Base, class Values>
ArrayPointer copy(const Values& values, int components = 1) {
  const auto array = make<SerialArray<Base>>();
  array->SetNumberOfComponents(components);
  if (!array->SetNumberOfValues(values.size())) throw std::runtime_error("out of memory");
  std::copy(values.begin(), values.end(), array->GetPointer(0));
  return array;
}

ArrayPointer convert(const Array& array, const Format& format) {
  const int components = std::max<int>(1, array.components.size());
  ArrayPointer converted;
  if (const auto* integers = std::get_if<std::vector<std::int64_t>>(&array.values)) {
    converted = borrow<vtkTypeInt64Array>(std::span(*integers), components);
  } else if (const auto& reals = std::get<std::vector<double>>(array.values); format.single_precision) {
    converted = copy<vtkFloatArray>(reals, components);
  } else {
    converted = borrow<vtkDoubleArray>(std::span(reals), components);
  }
  // The writers put names into the XML as they are.
  converted->SetName(escape_xml(array.name).c_str());
  for (std::size_t i = 0; i < array.components.size(); ++i) {
    converted->SetComponentName(i, escape_xml(array.components[i]).c_str());
  }
  return converted;
}

void attach(vtkDataSetAttributes& data, const Array& array, const Format& format) {
  const ArrayPointer converted = convert(array, format);
  // ParaView colours by the active scalars as soon as the file is opened.
  if (data.GetNumberOfArrays() == 0 && array.components.empty()) {
    data.SetScalars(converted);
  } else {
    data.AddArray(converted);
  }
}

void attach(vtkFieldData& data, const Stamp& stamp) {
  const auto add = [&](const char* name, const ArrayPointer& array) {
    array->SetName(name);
    data.AddArray(array);
  };
  add("interval", copy<vtkDoubleArray>(std::array{stamp.begin, stamp.end}));
  add("samples", copy<vtkTypeInt64Array>(std::array{stamp.samples}));
  add("cut_short", copy<vtkTypeInt64Array>(std::array{stamp.cut_short}));
  if (stamp.bin >= 0) add("bin", copy<vtkTypeInt64Array>(std::array{stamp.bin}));
}

/// VTK's own stream hands over four characters at a time, which is several times slower than a disk.
class BlockwiseBase64 : public vtkBase64OutputStream {
 public:
  int Write(const void* data, std::size_t length) override {
    const auto* bytes = static_cast<const unsigned char*>(data);
    // The base class keeps what is left of a triplet between calls.
    const std::size_t head = std::min<std::size_t>((3 - BufferLength) % 3, length);
    const std::size_t body = (length - head) / 3 * 3;
    if (head > 0 && !vtkBase64OutputStream::Write(bytes, head)) return 0;
    text_.resize(body / 3 * 4);
    vtkBase64Utilities::Encode(bytes + head, body, text_.data());
    Stream->write(reinterpret_cast<const char*>(text_.data()), static_cast<std::streamsize>(text_.size()));
    return head + body == length || vtkBase64OutputStream::Write(bytes + head + body, length - head - body);
  }

 private:
  std::vector<unsigned char> text_;
};

/// One of VTK's writers, turned to write into our buffer: its own file handling misses a full disk.
template <class Base>
class BufferWriter : public Base {
 public:
  void write(vtkDataObject* data, std::streambuf& file, const Format& format) {
    file_ = &file;
    this->WriteToOutputStringOn();
    this->SetInputData(data);
    this->SetHeaderTypeToUInt64();
    if (format.raw) {
      this->SetDataModeToAppended();
      this->EncodeAppendedDataOff();
    } else {
      this->SetDataModeToBinary();
      this->SetDataStream(make<BlockwiseBase64>());
    }
    switch (format.compression) {
      case Format::Compression::none:
        this->SetCompressorTypeToNone();
        break;
      case Format::Compression::lz4:
        this->SetCompressorTypeToLZ4();
        break;
      case Format::Compression::zlib:
        this->SetCompressorTypeToZLib();
        break;
    }
    // With an observer VTK prints nothing.
    std::string error;
    vtkNew<vtkCallbackCommand> observer;
    observer->SetClientData(&error);
    observer->SetCallback([](vtkObject*, unsigned long, void* first, void* message) {
      auto& text = *static_cast<std::string*>(first);
      if (text.empty()) text = static_cast<const char*>(message);
    });
    this->AddObserver(vtkCommand::ErrorEvent, observer);
    if (!this->Write() || this->GetErrorCode() != 0 || !error.empty()) throw std::runtime_error("VTK failed: " + error);
  }

 protected:
  int StartFile() override {
    this->Stream->rdbuf(file_);
    this->Stream->imbue(std::locale::classic());
    return Base::StartFile();
  }

 private:
  std::streambuf* file_ = nullptr;
};

void write_grid(std::streambuf& file, const Mesh& mesh, const Extent& extent, std::span<const Array> arrays,
                const Stamp& stamp, const Format& format) {
  std::array<int, 6> indices{};
  std::copy(extent.begin(), extent.end(), indices.begin());
  const auto fill = [&](vtkDataSet& grid) {
    for (const Array& array : arrays) {
      attach(*grid.GetAttributes(array.on_points ? vtkDataObject::POINT : vtkDataObject::CELL), array, format);
    }
    attach(*grid.GetFieldData(), stamp);
  };
  if (mesh.uniform) {
    vtkNew<vtkImageData> image;
    image->SetExtent(indices.data());
    image->SetOrigin(mesh.points[0][0], mesh.points[1][0], mesh.points[2][0]);
    image->SetSpacing(mesh.spacing.data());
    fill(*image);
    make<BufferWriter<vtkXMLImageDataWriter>>()->write(image, file, format);
    return;
  }
  const auto coordinates = [&](int axis, const char* name) {
    const std::int64_t first = extent[2 * axis];
    auto array = borrow<vtkDoubleArray>(std::span(mesh.points[axis]).subspan(first, extent[2 * axis + 1] - first + 1));
    array->SetName(name);
    return array;
  };
  vtkNew<vtkRectilinearGrid> grid;
  grid->SetExtent(indices.data());
  grid->SetXCoordinates(coordinates(0, "x"));
  grid->SetYCoordinates(coordinates(1, "y"));
  grid->SetZCoordinates(coordinates(2, "z"));
  fill(*grid);
  make<BufferWriter<vtkXMLRectilinearGridWriter>>()->write(grid, file, format);
}

void write_points(std::streambuf& file, std::span<const double> positions, std::span<const Array> arrays,
                  const Format& format) {
  vtkNew<vtkPoints> points;
  const ArrayPointer coordinates = borrow<vtkDoubleArray>(positions, 3);
  coordinates->SetName("Points");
  points->SetData(coordinates);

  // Vertex i is point i, so one ramp is both the offsets and the connectivity.
  std::vector<vtkTypeInt64> ramp(positions.size() / 3 + 1);
  std::iota(ramp.begin(), ramp.end(), 0);
  const std::span<const vtkTypeInt64> offsets(ramp);
  vtkNew<vtkCellArray> vertices;
  vertices->SetData(borrow<vtkTypeInt64Array>(offsets), borrow<vtkTypeInt64Array>(offsets.first(offsets.size() - 1)));

  vtkNew<vtkPolyData> cloud;
  cloud->SetPoints(points);
  cloud->SetVerts(vertices);
  for (const Array& array : arrays) attach(*cloud->GetPointData(), array, format);
  make<BufferWriter<vtkXMLPolyDataWriter>>()->write(cloud, file, format);
}

}  // namespace

extern "C" __attribute__((visibility("default"))) const Module fieldfold_vtk_module_1{write_grid, write_points};

}  // namespace fieldfold::output::vtk
