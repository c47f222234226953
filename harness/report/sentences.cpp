#include "report/sentences.h"

#include <algorithm>
#include <iomanip>

namespace parity {
namespace {

std::string three_digits(double value) { return str(std::setprecision(3), value); }

std::string_view likeness(int bits) {
  if (bits >= 22 && bits <= 24) return ", as in float32";
  if (bits >= 9 && bits <= 12) return ", as in float16 or TF32";
  return bits >= 6 && bits <= 8 ? ", as in bfloat16" : "";
}

// "right to 11 bits, as in float16 or TF32; it claims f32". Empty where that would say nothing.
std::string describe_bits(const CorrectBits& bits, WorkingPrecision claim) {
  const DType type = bits.type;
  const int most = float_format(type).mantissa_bits + 1;
  if (!bits.is_spread || bits.count < kFewestTellingBits || bits.count + 2 > most) return "";
  const std::string standard =
      type == DType::Float32 ? str("it claims ", name_of(claim)) : str(type, " has ", most);
  return str("right to ", bits.count, " bits", likeness(bits.count), "; ", standard);
}

std::string element_name(const Difference& difference, const WrongElement& element) {
  if (!element.key.empty()) return str(difference.output, "[", element.key, "]");
  return element.index.empty() ? difference.output : str(difference.output, element.index);
}

std::string type_and_storage(const Difference& difference) {
  if (difference.storage == difference.type) return str(*difference.type);
  return str(*difference.type, ", stored as ", short_name_of(*difference.storage));
}

Account describe_elements(const Difference& difference) {
  const ElementErrors& errors = difference.elements.value();
  const WrongElement& worst = errors.worst.front();
  Account account{.found = str(element_name(difference, worst), ": got ", worst.got, ", want ",
                               worst.want, " (", type_and_storage(difference), ")"),
                  .got = worst.got,
                  .want = worst.want};
  if (difference.closeness) {
    account.how_far = {str(errors.wrong, " of ", errors.count,
                           " elements differ by more than rounding, at ",
                           sqnr_text(difference.closeness->sqnr))};
    return account;
  }
  std::string text = str(errors.wrong, " of ", errors.count, " wrong");
  // Against a zero, the relative measures say nothing.
  const bool has_size = std::isfinite(worst.relative_error);
  if (is_float(*difference.type) && std::isfinite(worst.absolute_error)) {
    text += "; error " + three_digits(worst.absolute_error);
    if (has_size)
      text += str(", relative ", three_digits(worst.relative_error), ", ",
                  three_digits(worst.ulp_error), " ULP");
  }
  if (difference.is_bounded && std::isfinite(errors.worst_ratio) && has_size)
    text += str(", ", three_digits(errors.worst_ratio), " times what rounding allows");
  account.how_far = {text};
  return account;
}

std::string describe_largest(const Difference& difference) {
  const ElementErrors& errors = difference.elements.value();
  if (errors.wrong == 1 || !errors.largest_absolute) return "";
  std::string text =
      str("; that element is the furthest past its tolerance, and the largest error is ",
          three_digits(errors.largest_absolute->absolute_error), " at ",
          element_name(difference, *errors.largest_absolute));
  if (const auto& relative = errors.largest_relative) {
    text += str(", the largest relative error ", three_digits(relative->relative_error), " at ",
                element_name(difference, *relative));
  }
  return text;
}

std::string describe_drift(const Difference& difference) {
  const auto [kind, found, allowed] = difference.drift.value();
  const std::string size = three_digits(std::abs(found));
  std::string text = str("its error has an RMS of ", size, " of its own");
  if (kind == Drift::Kind::Slope)
    text =
        str("its values are too ", found > 0 ? "large" : "small", " by ", size, " of their size");
  if (kind == Drift::Kind::Mean)
    text = str("its values are too ", found > 0 ? "high" : "low", " by ", size, " of their RMS");
  return str(difference.output, ": taken together, ", text, " (", type_and_storage(difference),
             "), ", three_digits(difference.drift->ratio()), " times what rounding allows");
}

std::string describe_form(const Difference& difference) {
  const std::string& got = difference.got;
  const std::string& want = difference.want;
  switch (difference.aspect) {
    case Difference::Aspect::OutputCount:
      return str("got ", got, " outputs, want ", want);
    case Difference::Aspect::Kind:
      return str("got ", got, ", want ", want);
    case Difference::Aspect::Length:
      return str("got ", got, " items, want ", want);
    case Difference::Aspect::KeyType:
      return str("got keys of ", got, ", want ", want);
    case Difference::Aspect::RepeatedKey:
      return str("key ", got, " is repeated");
    case Difference::Aspect::MissingKey:
      return str("key ", got, " is missing");
    case Difference::Aspect::StrayKey:
      return str("key ", got, " is not expected");
    case Difference::Aspect::Shape:
      return str("got shape ", got, ", want ", want);
    case Difference::Aspect::Type:
      return str("got type ", got, ", want ", want);
    case Difference::Aspect::Storage:
      return str(*difference.type, " stored as ", short_name_of(*difference.storage),
                 want.empty() ? "" : ", but declared as ", want);
    case Difference::Aspect::Unstorable:
      return str(*difference.type, " cannot be stored as ", *difference.storage);
    case Difference::Aspect::Threshold:
      return str(closeness_text(*difference.closeness, difference.top_k), ", which misses ", want);
    case Difference::Aspect::Lost:
      return "most elements are not finite, and every expected one is";
    case Difference::Aspect::Frozen:
      return str("every random element is ", got, ", which no draw gives");
    case Difference::Aspect::NoSuchDraw:
      return str("most elements are far from any draw, such as ", got, " where draws go from ",
                 want);
    case Difference::Aspect::Elements:
    case Difference::Aspect::Drift:
      break;
  }
  return "";
}

}  // namespace

Account account_of(const Difference& difference) {
  Account account{.got = difference.got, .want = difference.want};
  if (difference.drift) {
    account.found = describe_drift(difference);
  } else if (difference.elements) {
    account = describe_elements(difference);
  } else {
    account.found = str(difference.is_in_expected ? "the expected " : "", difference.output,
                        difference.aspect == Difference::Aspect::OutputCount ? "" : ": ",
                        describe_form(difference));
  }
  account.output = difference.output;
  if (difference.aspect == Difference::Aspect::Storage) {
    account.got = short_name_of(*difference.storage);
    if (difference.want.empty()) {
      account.want = short_name_of(*difference.type);
      account.why = {"its values are right, and only --strict-dtypes fails it"};
    }
    account.found = str(account.output, ": got storage ", account.got, ", want ", account.want,
                        " (", *difference.type, ")");
  }
  const bool has_bits = difference.bits && difference.cause != Cause::NonFinite &&
                        !difference.closeness && (difference.drift || difference.elements);
  const std::string likeness = has_bits ? describe_bits(*difference.bits, difference.claim) : "";
  if (!likeness.empty()) account.how_far.push_back(likeness);
  return account;
}

std::string sentence(const Difference& difference) {
  if (difference.aspect == Difference::Aspect::Storage)
    return str(difference.output, ": ", describe_form(difference));
  Account account = account_of(difference);
  if (difference.elements && !difference.drift) {
    // One element says little of a loss that is spread over all.
    if (difference.closeness) return str(difference.output, ": ", account.how_far.front());
    account.how_far.front() += describe_largest(difference);
  }
  account.how_far.insert(account.how_far.begin(), account.found);
  return joined(account.how_far, "; ");
}

std::string sentence(const Remark& remark) {
  const auto& [kind, subject, detail, amount, count, total] = remark;
  switch (kind) {
    case Remark::Kind::WideBounds:
      return str(subject, ": rounding alone can move it by about ", std::lround(100 * amount),
                 "% of its size, so smaller faults pass");
    case Remark::Kind::BlindElements:
      return str(subject, ": the bound on rounding is as large as the signal at ", count, " of ",
                 total, " elements");
    case Remark::Kind::UnstableShape:
      return subject + ": rounding alone can change its shape";
    case Remark::Kind::NegativeZeros:
      return str(subject, ": got -0, want +0; zeros with the other sign: ", count);
    case Remark::Kind::PositiveZeros:
      return str(subject, ": got +0, want -0; zeros with the other sign: ", count);
    case Remark::Kind::More:
      return str("there are ", count, " more such notes");
    case Remark::Kind::FixedRule:
      return "a fixed rule stands in for computed bounds, since cpu cannot run the model: " +
             detail;
    case Remark::Kind::NarrowRounding:
      return str("with no bounds, 16-bit rounding cannot be told from a fault in ", subject);
    case Remark::Kind::NoBounds:
      return "the bounds on rounding could not be computed: " + detail;
    case Remark::Kind::Random:
      return "random outputs are checked for shape, type and range alone";
    case Remark::Kind::Training:
      return str(label({subject, detail}),
                 " is in training mode: if the model is for inference, "
                 "export it again in evaluation mode");
    case Remark::Kind::OpenOrder:
      return subject +
             " follows from a TopK whose order is open, and holds other values than the wanted "
             "ones";
    case Remark::Kind::NotFinite:
      return detail + "'s outputs are not finite: choose other inputs with --input";
    case Remark::Kind::DiffersWhereNotFinite:
      return detail +
             "'s outputs are not finite, and this backend's differ there: choose "
             "other inputs with --input";
    case Remark::Kind::Empty:
      return "the outputs are empty, so no value was compared";
    case Remark::Kind::SameForTwoSeeds:
      return detail +
             "'s outputs are the same for two seeds, so a fault might not show in "
             "them: choose other inputs with --input";
    case Remark::Kind::CoarseFusion:
      return str("if the nodes up to ", subject,
                 " are fused, a fault of that fusion alone shows only from ",
                 std::lround(100 * amount), "%");
    case Remark::Kind::Untraced:
      return str("a fault of ", std::lround(100 * amount), "% in ", subject,
                 " would not show, since the inner tensors cannot be had: ", detail);
  }
  return "";
}

std::string sentence(const Judgement& judgement) {
  if (!judgement.matches()) return sentence(judgement.differences.front());
  return judgement.reservation ? sentence(judgement.reservation->reason) : "";
}

std::string label(const NodeRef& node) { return str("node ", node.name, " (", node.op, ")"); }

std::string resolution_text(double resolution) {
  if (resolution == 0) return "0";
  const double unit = std::pow(10.0, std::floor(std::log10(resolution)) - 1);
  return str(std::setprecision(2), std::ceil(resolution / unit) * unit);
}

std::string resolution_text(const Result& result) {
  if (!result.resolution) return "";
  const bool has_nodes = result.tracing && result.tracing->nodes > 1;
  return resolution_text(*result.resolution) +
         (has_nodes ? str(", from ", result.tracing->nodes, " nodes on their own inputs")
                    : ", from the outputs");
}

std::vector<std::string> tried_lines(const Result& result) {
  std::vector<std::string> lines = tried_lines(result.tried.value());
  if (result.generation)
    std::ranges::copy(generation_lines(*result.generation), std::back_inserter(lines));
  return lines;
}

std::vector<const Result*> by_resolution(const Report& report) {
  std::vector<const Result*> results;
  for (const Result& result : report.results) {
    if (result.resolution) results.push_back(&result);
  }
  std::ranges::stable_sort(results, std::greater(), &Result::resolution);
  return results;
}

}  // namespace parity
