// Reads VTK files into data sets. Every failure is an exception that names the file.
#pragma once

#include <vtkDataSet.h>
#include <vtkSmartPointer.h>
#include <vtkXMLDataElement.h>

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace fieldfold::files {

using Path = std::filesystem::path;
using DataSet = vtkSmartPointer<vtkDataSet>;

struct FileError : std::runtime_error {
  FileError(const Path& path, const std::string& cause) : std::runtime_error(path.string() + ": " + cause) {}
};

void require_readable(const Path& path);

enum class Keep { all_arrays, only_fields };

/// Reads the pieces of one step as one data set. If some blocks hold any of `fields`, the others are left out.
DataSet read_data(const std::vector<Path>& pieces, const std::vector<std::string>& fields, Keep keep);

/// The time in a file's field data, if there is one.
std::optional<double> read_time(const Path& path);

vtkSmartPointer<vtkXMLDataElement> read_xml(const Path& path);

/// Returns the highest dimension of the mesh's cells, or 0 for a cloud of points.
int dimension_of(vtkDataSet& data);

}  // namespace fieldfold::files
