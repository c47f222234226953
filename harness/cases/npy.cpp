#include "cases/npy.h"

#include <re2/re2.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "core/layout.h"

namespace parity {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
// NumPy's own limit is 10,000.
constexpr uint64_t kLongestHeader = 1 << 16;

struct Header {
  char kind = 0;
  int64_t width = 0;  // In bytes, or for kind U in code points.
  bool is_big_endian = false;
  bool is_fortran = false;
  Shape shape;

  bool is_text() const { return kind == 'S' || kind == 'U'; }
  int64_t item_bytes() const { return kind == 'U' ? 4 * width : width; }
  // The part of an item that has a byte order.
  int64_t word_bytes() const { return kind == 'U' ? 4 : kind == 'S' ? 1 : width; }
};

Shape shape_in(std::string_view text) {
  static const RE2 dimension(R"(\s*(\d+)L?\s*(?:,\s*|$))");
  Shape shape;
  for (int64_t size = 0; RE2::Consume(&text, dimension, &size);) shape.push_back(size);
  require<Invalid>(text.empty(), "the header's shape is not a list of sizes");
  return shape;
}

Header parse_header(std::string_view text) {
  static const RE2 objects(R"('descr':\s*'\|O)");
  static const RE2 descr(R"('descr':\s*'([<>|=])([a-zA-Z])([1-9]\d{0,7})')");
  static const RE2 order(R"('fortran_order':\s*(True|False))");
  static const RE2 dims(R"('shape':\s*\(([^)]*)\))");
  require<Invalid>(!RE2::PartialMatch(text, objects),
                   "it holds pickled Python objects: save each array under its own name");
  Header header;
  char byte_order = 0;
  std::string is_fortran;
  std::string_view sizes;
  require<Invalid>(RE2::PartialMatch(text, descr, &byte_order, &header.kind, &header.width) &&
                       RE2::PartialMatch(text, order, &is_fortran) &&
                       RE2::PartialMatch(text, dims, &sizes),
                   "the header does not describe an array of numbers, bools or strings");
  header.is_big_endian = byte_order == '>';
  header.is_fortran = is_fortran == "True";
  header.shape = shape_in(sizes);
  return header;
}

DType type_of(const Header& header) {
  if (header.is_text()) return DType::String;
  if (header.kind == 'b' && header.width == 1) return DType::Bool;
  const char kind = header.kind;
  require<Unsupported>(kind != 'V' && (kind != 'f' || header.width > 1),
                       "NumPy saves bfloat16, float8 and 4-bit arrays without their type: save "
                       "them as .safetensors, or as .pb with onnx.numpy_helper.from_array");
  const char* family = kind == 'f' ? "float" : kind == 'i' ? "int" : kind == 'u' ? "uint" : "";
  const auto type = dtype_named(str(family, header.width * 8));
  require<Unsupported>(type.has_value(), "NumPy type ", kind, header.width, " is not supported");
  return *type;
}

std::string in_row_major_order(std::string_view data, const Shape& shape, int64_t item_bytes) {
  Ints strides = Layout::dense({shape.rbegin(), shape.rend()}).strides;
  std::ranges::reverse(strides);
  std::string ordered;
  for (int64_t i = 0; ordered.size() < data.size(); ++i) {
    const Ints index = unravel(i, shape);
    const auto source = std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
    ordered += data.substr(source * item_bytes, item_bytes);
  }
  return ordered;
}

std::string to_utf8(std::string_view code_points) {
  std::string text;
  for (size_t i = 0; i < code_points.size(); i += 4) {
    int32_t point = 0;
    std::memcpy(&point, &code_points[i], 4);
    require<Invalid>(utf8proc_codepoint_valid(point), "a string is not Unicode");
    std::array<uint8_t, 4> bytes{};
    text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(point, bytes.data()));
  }
  return text;
}

HostTensor strings_in(std::string_view data, const Header& header) {
  std::vector<std::string> texts;
  for (; !data.empty(); data.remove_prefix(header.item_bytes())) {
    const std::string_view item = data.substr(0, header.item_bytes());
    std::string& text = texts.emplace_back(header.kind == 'U' ? to_utf8(item) : std::string(item));
    // Zeros pad each string to the longest.
    text.erase(text.find_last_not_of('\0') + 1);
  }
  return HostTensor::of_strings(header.shape, std::move(texts));
}

}  // namespace

HostTensor read_npy(uint64_t size, const TakeBytes& take) {
  const auto next = [&](uint64_t count) {
    require<Invalid>(count <= size, "the file is cut short");
    size -= count;
    return take(count);
  };
  require<Invalid>(next(kMagic.size()) == kMagic, "this is not a .npy file");
  // From version 2 the header's length takes 4 bytes.
  const std::string length_bytes = next(next(2).front() == 1 ? 2 : 4);
  uint64_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  require<Invalid>(length <= kLongestHeader, "the header is too long");
  const Header header = parse_header(next(length));

  const DType type = type_of(header);
  const uint64_t needed = element_count(header.shape) * header.item_bytes();
  require<Invalid>(size == needed, "it holds ", size, " bytes, and shape ", header.shape, " needs ",
                   needed);
  std::string data = next(needed);
  if (header.is_fortran) data = in_row_major_order(data, header.shape, header.item_bytes());
  if (header.is_big_endian) {
    for (auto word = data.begin(); word != data.end(); word += header.word_bytes()) {
      std::reverse(word, word + header.word_bytes());
    }
  }
  if (header.is_text()) return strings_in(data, header);
  const HostTensor tensor(type, type == DType::Bool ? DType::UInt8 : type, header.shape);
  std::memcpy(tensor.bytes().data(), data.data(), data.size());
  return tensor.stored_as(type);
}

HostTensor parse_npy(std::string_view bytes) {
  return read_npy(bytes.size(), [&](uint64_t count) {
    return std::string(std::exchange(bytes, bytes.substr(count)).substr(0, count));
  });
}

}  // namespace parity
