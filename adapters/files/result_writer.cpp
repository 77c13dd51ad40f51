#include "result_writer.hpp"

#include <fmt/format.h>
#include <vtkDataSetAttributes.h>
#include <vtkDoubleArray.h>
#include <vtkFieldData.h>
#include <vtkNew.h>
#include <vtkTypeInt64Array.h>
#include <vtkXMLDataObjectWriter.h>
#include <vtkXMLUtilities.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>

namespace fieldfold::files {
namespace {

namespace fs = std::filesystem;

/// Writes the file whole or not at all.
void write_file(const Path& path, std::string_view bytes) {
  fs::create_directories(path.parent_path());
  const Path temporary = path.string() + ".fieldfold-tmp";
  std::ofstream file(temporary, std::ios::binary);
  file << bytes;
  file.close();
  if (!file) {
    const std::string cause = std::strerror(errno);
    fs::remove(temporary);
    throw FileError(path, "cannot be written: " + cause);
  }
  fs::rename(temporary, path);
}

std::string escape_xml(const std::string& text) {
  std::ostringstream stream;
  vtkXMLUtilities::EncodeString(text.c_str(), VTK_ENCODING_UTF_8, stream, VTK_ENCODING_UTF_8, /*special_entities=*/1);
  return stream.str();
}

/// One file of a result: all of it, or one phase bin.
struct Snapshot {
  DataSet data;
  fieldfold_result stamp{};
};

void add_array(Averager& averager, const ResultName& name, const Mesh& mesh, Snapshot& snapshot) {
  if (snapshot.stamp.dimensions == 0) {
    throw std::runtime_error(fmt::format("in '{}', 'collapse' needs an image or a rectilinear grid", name.average));
  }
  const bool on_points = mesh.is_on_points(name.field);
  const int place = on_points ? vtkDataObject::POINT : vtkDataObject::CELL;
  const bool is_single = averager.output().type == FIELDFOLD_FLOAT32;
  const auto values = vtk::TakeSmartPointer(vtkDataArray::CreateDataArray(is_single ? VTK_FLOAT : VTK_DOUBLE));
  // The writers put names into the XML as they are.
  values->SetName(escape_xml(fmt::format("{}_{}", name.field, name.statistic)).c_str());
  values->SetNumberOfComponents(snapshot.stamp.components);
  values->SetNumberOfTuples(snapshot.data->GetNumberOfElements(place));
  averager.read(name, mesh.view(name.field, *values, on_points));
  snapshot.data->GetAttributes(place)->AddArray(values);
}

/// Returns an average's snapshots by phase bin, leaving out bins that have no samples yet.
std::map<int, Snapshot> collect(Averager& averager, const std::string& average, const Mesh& mesh) {
  std::map<int, Snapshot> snapshots;
  for (const ResultName& name : averager.results()) {
    if (name.average != average) continue;
    try {
      const fieldfold_result stamp = averager.describe(name);
      Snapshot& snapshot = snapshots[name.bin];
      if (!snapshot.data) snapshot.data = mesh.blank();
      snapshot.stamp = stamp;
      add_array(averager, name, mesh, snapshot);
    } catch (const Error& error) {
      if (error.status() != FIELDFOLD_ERROR_NO_RESULT) throw;
    }
  }
  return snapshots;
}

template <class Values>
void add_field_data(vtkDataSet& data, const char* name, std::initializer_list<typename Values::ValueType> numbers) {
  vtkNew<Values> values;
  values->SetName(name);
  for (const auto number : numbers) values->InsertNextValue(number);
  data.GetFieldData()->AddArray(values);
}

/// Writes a snapshot, and returns the file's extension.
std::string write_snapshot(const Path& stem, const Snapshot& snapshot, const fieldfold_output& output) {
  const auto& [data, stamp] = snapshot;
  add_field_data<vtkDoubleArray>(*data, "interval", {stamp.begin, stamp.end});
  add_field_data<vtkTypeInt64Array>(*data, "samples", {stamp.samples});
  add_field_data<vtkTypeInt64Array>(*data, "cut_short", {stamp.cut_short});
  if (stamp.bins > 0) add_field_data<vtkTypeInt64Array>(*data, "bin", {stamp.bin});

  const auto writer = vtk::TakeSmartPointer(vtkXMLDataObjectWriter::NewWriter(data->GetDataObjectType()));
  writer->SetInputData(data);
  writer->SetHeaderTypeToUInt64();
  writer->SetDataMode(output.is_raw ? vtkXMLWriter::Appended : vtkXMLWriter::Binary);
  writer->EncodeAppendedDataOff();
  writer->SetCompressorType(output.compression == FIELDFOLD_COMPRESSION_LZ4    ? vtkXMLWriter::LZ4
                            : output.compression == FIELDFOLD_COMPRESSION_ZLIB ? vtkXMLWriter::ZLIB
                                                                               : vtkXMLWriter::NONE);
  writer->WriteToOutputStringOn();  // The writer's own file handling misses a full disk.
  std::string extension = fmt::format(".{}", writer->GetDefaultFileExtension());
  const Path path = stem.string() + extension;
  if (!writer->Write() || writer->GetErrorCode() != 0) throw FileError(path, "cannot be written: VTK failed");
  write_file(path, writer->GetOutputString());
  return extension;
}

/// Reads the entries of a .pvd, one to a line.
std::string read_entries(const Path& path) {
  std::string entries;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("<DataSet ")) entries += line + '\n';
  }
  return entries;
}

void write_entries(const Path& path, const std::string& entries) {
  write_file(path, "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n" + entries +
                       "</Collection>\n</VTKFile>\n");
}

/// Returns a number one beyond every result in the folder, so that nothing is overwritten.
long long next_number(const Path& folder) {
  long long next = 0;
  if (!fs::is_directory(folder)) return next;
  for (const Path& file : fs::directory_iterator(folder)) {
    const std::string name = file.filename();
    if (std::isdigit(static_cast<unsigned char>(name[0]))) next = std::max(next, std::stoll(name.substr(0, 18)) + 1);
  }
  return next;
}

}  // namespace

void write_result(Averager& averager, const std::string& average, const Mesh& mesh) {
  const fieldfold_output output = averager.output();
  if (!output.directory) return;
  const Path directory = output.directory;
  const std::map<int, Snapshot> snapshots = collect(averager, average, mesh);
  if (snapshots.empty()) return;

  double time = snapshots.begin()->second.stamp.end;
  for (const auto& [bin, snapshot] : snapshots) time = std::max(time, snapshot.stamp.end);
  const std::string result = fmt::format("{}/{:06}", average, next_number(directory / average));
  std::string entries, cycle;
  for (const auto& [bin, snapshot] : snapshots) {
    const int bins = snapshot.stamp.bins;
    const std::string stem = bins > 0 ? fmt::format("{}_bin{:02}", result, bin) : result;
    const std::string file = escape_xml(stem + write_snapshot(directory / stem, snapshot, output));
    const auto entry = [&](double at, const std::string& attributes) {
      return fmt::format("<DataSet timestep=\"{}\" part=\"0\"{} file=\"{}\"/>\n", at, attributes, file);
    };
    if (bins > 0) {
      const double phase = snapshot.stamp.phase_time;
      entries += entry(time, fmt::format(R"( bin="{}" phase="{}")", bin, phase));
      cycle += entry(phase, "");
    } else {
      entries += entry(time, "");
    }
  }
  // With phase bins the main file plays the latest result as one cycle.
  const Path all = directory / (average + (cycle.empty() ? ".pvd" : ".history.pvd"));
  write_entries(all, read_entries(all) + entries);
  if (!cycle.empty()) write_entries(directory / (average + ".pvd"), cycle);
}

}  // namespace fieldfold::files
