#include "cases/npz.h"

#include <miniz.h>

#include <algorithm>
#include <memory>

#include <set>
#include "cases/model_file.h"
#include "cases/npy.h"
#include "core/git_lfs.h"

namespace parity {
namespace {

// Memory grows as bytes arrive, and never on the archive's word alone.
constexpr uint64_t kChunkBytes = 1 << 20;

template <class T>
using Closing = std::unique_ptr<T, mz_bool (*)(T*)>;

void check_zip(bool succeeded, mz_zip_archive& zip) {
  require<Invalid>(succeeded, "the archive is unreadable, cut short or damaged: ",
                   mz_zip_get_error_string(mz_zip_peek_last_error(&zip)));
}

HostTensor read_member(mz_zip_archive& zip, const mz_zip_archive_file_stat& member) {
  Closing<mz_zip_reader_extract_iter_state> stream(
      mz_zip_reader_extract_iter_new(&zip, member.m_file_index, 0),
      mz_zip_reader_extract_iter_free);
  check_zip(stream != nullptr, zip);
  HostTensor tensor = read_npy(member.m_uncomp_size, [&](uint64_t count) {
    std::string bytes;
    while (bytes.size() < count) {
      const uint64_t chunk = std::min(kChunkBytes, count - bytes.size());
      bytes.resize(bytes.size() + chunk);
      char* place = &bytes[bytes.size() - chunk];
      require<Invalid>(mz_zip_reader_extract_iter_read(stream.get(), place, chunk) == chunk,
                       "its data is cut short or damaged");
    }
    return bytes;
  });
  // Closing a stream that has met its end compares the checksum.
  char extra = 0;
  require<Invalid>(mz_zip_reader_extract_iter_read(stream.get(), &extra, 1) == 0 &&
                       mz_zip_reader_extract_iter_free(stream.release()) == MZ_TRUE,
                   "its data does not match its checksum");
  return tensor;
}

}  // namespace

std::vector<std::pair<std::string, HostTensor>> read_npz_in_order(const fs::path& path) {
  require(!is_lfs_pointer(path), "the file ", kIsLfsPointer);
  // On an archive in memory, miniz waits for ever for the end of a damaged stream.
  mz_zip_archive zip{};
  check_zip(mz_zip_reader_init_file(&zip, path.c_str(), 0) == MZ_TRUE, zip);
  const Closing<mz_zip_archive> closing(&zip, mz_zip_reader_end);

  std::vector<std::pair<std::string, HostTensor>> arrays;
  std::set<std::string> names;
  for (mz_uint i = 0; i < mz_zip_reader_get_num_files(&zip); ++i) {
    mz_zip_archive_file_stat member{};
    check_zip(mz_zip_reader_file_stat(&zip, i, &member) == MZ_TRUE, zip);
    std::string name = member.m_filename;
    HostTensor tensor = naming_file(name, [&] { return read_member(zip, member); });
    if (name.ends_with(".npy")) name.resize(name.rfind('.'));
    require<Invalid>(names.insert(name).second, "it holds \"", name, "\" twice");
    arrays.emplace_back(name, std::move(tensor));
  }
  return arrays;
}

NamedArrays read_npz(const fs::path& path) {
  const auto arrays = read_npz_in_order(path);
  return {arrays.begin(), arrays.end()};
}

}  // namespace parity
