#include "reader.hpp"

#include <unistd.h>
#include <vtkAppendFilter.h>
#include <vtkCellData.h>
#include <vtkCellTypes.h>
#include <vtkCompositeDataSet.h>
#include <vtkDataArray.h>
#include <vtkDataArraySelection.h>
#include <vtkDataSetAttributes.h>
#include <vtkDataSetReader.h>
#include <vtkFieldData.h>
#include <vtkGenericCell.h>
#include <vtkLogger.h>
#include <vtkNew.h>
#include <vtkObjectFactory.h>
#include <vtkOutputWindow.h>
#include <vtkPointData.h>
#include <vtkUnstructuredGrid.h>
#include <vtkXMLGenericDataObjectReader.h>
#include <vtkXMLUtilities.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <map>

namespace fieldfold::files {
namespace {

using Arrays = std::optional<std::vector<std::string>>;
using Object = vtkSmartPointer<vtkDataObject>;

thread_local std::string first_complaint;

/// Collects the failures of VTK's readers, which only print them and go on with whatever they have.
class Complaints : public vtkOutputWindow {
 public:
  static Complaints* New() { VTK_STANDARD_NEW_BODY(Complaints); }

  void DisplayErrorText(const char* text) override { keep(text); }
  /// This is how the legacy reader reports a file that ends early.
  void DisplayGenericWarningText(const char* text) override { keep(text); }
  void DisplayText(const char* /*text*/) override {}

 private:
  /// The text is "ERROR: In <source>, line <n>\n<class> (<address>): <cause>\n".
  static void keep(std::string_view text) {
    if (!first_complaint.empty()) return;
    text.remove_prefix(text.find('\n') + 1);
    if (const std::size_t at = text.find("): "); at != text.npos && text.starts_with("vtk")) text.remove_prefix(at + 3);
    first_complaint = text.substr(0, text.find('\n'));
  }
};

/// VTK's readers crash on some damaged files. While one of these lives, a crash of its thread at least names the file.
class LastWords {
 public:
  explicit LastWords(const Path& path)
      : text_("\nfieldfold: error: " + path.string() + ": VTK crashed on reading it\n") {
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT}) std::signal(signal, on_crash);
    current_ = &text_;
  }
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;
  ~LastWords() { current_ = nullptr; }

 private:
  static void on_crash(int signal) {
    if (current_ && ::write(STDERR_FILENO, current_->data(), current_->size()) > 0) ::_exit(EXIT_FAILURE);
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }

  static inline thread_local const std::string* current_ = nullptr;
  std::string text_;
};

template <class Read>
auto watched(const Path& path, Read read) {
  require_readable(path);
  vtkLogger::SetStderrVerbosity(vtkLogger::VERBOSITY_OFF);
  vtkOutputWindow::SetInstance(vtkNew<Complaints>());
  first_complaint.clear();
  const LastWords last_words(path);
  auto result = read();
  if (!result || !first_complaint.empty()) {
    throw FileError(path, "cannot be read: it is damaged, or no VTK file" +
                              (first_complaint.empty() ? "" : " (" + first_complaint + ")"));
  }
  return result;
}

Object read_legacy_file(const Path& path) {
  vtkNew<vtkDataSetReader> reader;
  reader->SetFileName(path.c_str());
  reader->ReadAllScalarsOn();
  reader->ReadAllVectorsOn();
  reader->ReadAllNormalsOn();
  reader->ReadAllTensorsOn();
  reader->ReadAllFieldsOn();
  reader->Update();
  return reader->GetOutput();
}

Object read_xml_file(const Path& path, const Arrays& arrays) {
  bool is_partitioned = false;
  const int type = vtkNew<vtkXMLGenericDataObjectReader>()->ReadOutputType(path.c_str(), is_partitioned);
  const vtkSmartPointer<vtkXMLReader> reader = vtkXMLGenericDataObjectReader::CreateReader(type, is_partitioned);
  if (!reader) return nullptr;
  reader->SetFileName(path.c_str());
  reader->UpdateInformation();
  if (!first_complaint.empty()) return nullptr;
  if (arrays) {
    for (vtkDataArraySelection* selection :
         {reader->GetCellDataArraySelection(), reader->GetPointDataArraySelection()}) {
      selection->DisableAllArrays();
      selection->EnableArray(vtkDataSetAttributes::GhostArrayName());
      for (const std::string& name : *arrays) selection->EnableArray(name.c_str());
    }
  }
  reader->Update();
  return reader->GetOutputDataObject(0);
}

Object read_whole(const Path& path, const Arrays& arrays) {
  const bool is_legacy = ::strcasecmp(path.extension().c_str(), ".vtk") == 0;
  return watched(path, [&] { return is_legacy ? read_legacy_file(path) : read_xml_file(path, arrays); });
}

/// VTK tells only the number of a piece that fails, so each is read by itself until one throws.
void blame_piece(vtkXMLDataElement& element, const Path& folder) {
  for (const char* attribute : {"Source", "file"}) {
    if (const char* name = element.GetAttribute(attribute); name && *name) read_whole(folder / name, std::nullopt);
  }
  for (int i = 0; i < element.GetNumberOfNestedElements(); ++i) blame_piece(*element.GetNestedElement(i), folder);
}

Object read_file(const Path& path, const Arrays& arrays) try {
  return read_whole(path, arrays);
} catch (const FileError&) {
  const std::string extension = path.extension();
  if (extension.starts_with(".pvt") || extension == ".vtm") blame_piece(*read_xml(path), path.parent_path());
  throw;
}

bool holds_any(vtkDataSet& block, const std::vector<std::string>& fields) {
  return std::ranges::any_of(fields, [&](const std::string& name) {
    return block.GetCellData()->HasArray(name.c_str()) || block.GetPointData()->HasArray(name.c_str());
  });
}

std::optional<double> time_in(vtkDataObject& object) {
  for (const char* name : {"TimeValue", "TIME", "Time", "time"}) {
    vtkDataArray* array = object.GetFieldData()->GetArray(name);
    if (array && array->GetNumberOfValues() > 0) return array->GetComponent(0, 0);
  }
  return std::nullopt;
}

}  // namespace

void require_readable(const Path& path) {
  if (::access(path.c_str(), R_OK) != 0) throw FileError(path, std::strerror(errno));
  if (std::filesystem::is_directory(path)) throw FileError(path, "is a directory; name the files in it");
}

DataSet read_data(const std::vector<Path>& pieces, const std::vector<std::string>& fields, Keep keep) {
  const Arrays arrays = keep == Keep::only_fields ? Arrays(fields) : std::nullopt;
  std::vector<DataSet> blocks;
  for (const Path& piece : pieces) {
    const Object object = read_file(piece, arrays);
    for (vtkDataSet* block : vtkCompositeDataSet::GetDataSets(object)) {
      if (block->CheckAttributes() != 0) throw FileError(piece, "is damaged: an array is shorter than the mesh");
      if (block->GetNumberOfPoints() > 0) blocks.emplace_back(block);
    }
  }
  if (blocks.empty()) throw FileError(pieces.front(), "holds no mesh");

  // Staggered fields and the regions of a case come as blocks with arrays of their own, and merging would lose those.
  const auto is_idle = [&](const DataSet& block) { return !holds_any(*block, fields); };
  if (!std::ranges::all_of(blocks, is_idle)) std::erase_if(blocks, is_idle);

  DataSet data = blocks.front();
  if (blocks.size() > 1) {
    // Boundary patches often come as blocks beside the volume.
    std::map<int, std::vector<DataSet>> by_dimension;
    for (const DataSet& block : blocks) by_dimension[dimension_of(*block)].push_back(block);
    vtkNew<vtkAppendFilter> append;
    for (const DataSet& block : by_dimension.rbegin()->second) append->AddInputData(block);
    append->Update();
    data = append->GetOutput();
    for (const std::string& name : fields) {
      const auto has_it = [&](const DataSet& block) { return holds_any(*block, {name}); };
      if (std::ranges::any_of(blocks, has_it) && !has_it(data)) {
        throw FileError(pieces.front(), "'" + name + "' lies on only some of the blocks; average it by itself");
      }
    }
  }
  // A ghost cell repeats one of another piece, and would count twice.
  if (auto* grid = vtkUnstructuredGrid::SafeDownCast(data); grid && grid->HasAnyGhostCells()) grid->RemoveGhostCells();
  return data;
}

std::optional<double> read_time(const Path& path) {
  const Object object = read_file(path, std::vector<std::string>());
  std::optional<double> time = time_in(*object);
  for (vtkDataSet* block : vtkCompositeDataSet::GetDataSets(object)) {
    if (!time) time = time_in(*block);
  }
  return time;
}

vtkSmartPointer<vtkXMLDataElement> read_xml(const Path& path) {
  return watched(path, [&] { return vtk::TakeSmartPointer(vtkXMLUtilities::ReadElementFromFile(path.c_str())); });
}

int dimension_of(vtkDataSet& data) {
  vtkNew<vtkCellTypes> types;
  data.GetCellTypes(types);
  vtkNew<vtkGenericCell> cell;
  int highest = 0;
  for (vtkIdType i = 0; i < types->GetNumberOfTypes(); ++i) {
    cell->SetCellType(types->GetCellType(i));
    highest = std::max(highest, cell->GetCellDimension());
  }
  return highest;
}

}  // namespace fieldfold::files
