#include "wick/formats/pt2/extra_files.h"

#include "wick/formats/containers/zip.h"
#include "wick/runtime/bytes.h"

namespace wick::formats {

std::map<std::string, std::string> read_extra_files(const Buffer& archive) {
  const Zip zip(archive);
  const auto flat_root = zip.folder_of("serialized_exported_program.json");  // Before 2.8.
  const std::string folder = flat_root ? *flat_root + "extra_files/"
                                       : zip.folder_of("archive_format").value_or("") + "extra/";
  std::map<std::string, std::string> files;
  for (const std::string_view entry : zip.names()) {
    if (entry.starts_with(folder) && !entry.ends_with('/'))
      files.emplace(entry.substr(folder.size()), as_text(zip.read(entry)));
  }
  return files;
}

}  // namespace wick::formats
