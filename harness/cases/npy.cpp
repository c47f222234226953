#include "cases/npy.h"

#include <re2/re2.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/layout.h"

namespace parity {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

DType dtype_of_code(const std::string& kind, int width) {
  const char* family = kind == "f" ? "float" : kind == "i" ? "int" : kind == "u" ? "uint" : "";
  const auto type = dtype_named(kind == "b" ? "bool" : str(family, width * 8));
  require<Invalid>(type.has_value(), "NumPy type ", kind, width, " is not supported");
  return *type;
}

Shape shape_in(std::string_view text) {
  static const RE2 dimension(R"((-?\d+))");
  Shape shape;
  for (int64_t size = 0; RE2::FindAndConsume(&text, dimension, &size);) shape.push_back(size);
  return shape;
}

}  // namespace

HostTensor parse_npy(std::string_view bytes) {
  require<Invalid>(bytes.starts_with(kMagic) && bytes.size() >= 12, "this is not a .npy file");
  // From version 2 the header's length takes 4 bytes.
  const size_t start = bytes[kMagic.size()] == 1 ? 10 : 12;
  size_t length = 0;
  std::memcpy(&length, bytes.data() + 8, start - 8);
  require<Invalid>(length <= bytes.size() - start, "the header is cut short");
  const std::string_view header = bytes.substr(start, length);
  const std::string_view data = bytes.substr(start + length);

  static const RE2 descr(R"('descr':\s*'([<>|=])([a-zA-Z])(\d{1,2})')");
  static const RE2 order(R"('fortran_order':\s*(True|False))");
  static const RE2 dims(R"('shape':\s*\(([\d,L\s]*)\))");
  std::string byte_order;
  std::string kind;
  int width = 0;
  std::string is_fortran;
  std::string_view sizes;
  require<Invalid>(RE2::PartialMatch(header, descr, &byte_order, &kind, &width) &&
                       RE2::PartialMatch(header, order, &is_fortran) &&
                       RE2::PartialMatch(header, dims, &sizes),
                   "the header does not describe an array of numbers or bools");
  const DType type = dtype_of_code(kind, width);
  const Shape shape = shape_in(sizes);
  const int64_t needed = element_count(shape) * byte_width(type);
  require<Invalid>(std::ssize(data) == needed, "it holds ", data.size(), " bytes, and shape ",
                   shape, " needs ", needed);

  HostTensor tensor(type, type == DType::Bool ? DType::UInt8 : type, shape);
  const auto element_size = static_cast<uint8_t>(byte_width(type));
  Ints strides = Layout::dense({shape.rbegin(), shape.rend()}).strides;
  std::ranges::reverse(strides);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    int64_t source = i;
    if (is_fortran == "True") {
      const Ints index = unravel(i, shape);
      source = std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
    }
    const std::span<std::byte> element = tensor.bytes().subspan(i * element_size, element_size);
    std::memcpy(element.data(), data.data() + source * element_size, element_size);
    if (byte_order == ">") std::ranges::reverse(element);
  }
  return tensor.stored_as(type);
}

}  // namespace parity
