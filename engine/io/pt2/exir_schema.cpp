#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "engine/io/pt2/executorch.h"
#include "engine/io/pt2/json_copier.h"
#include "engine/io/pt2/type_reader.h"
#include "engine/support/spelling.h"
#include "reknit/error.h"

namespace reknit::engine::pt2 {
namespace {

/// The two schemas number dtypes alike up to bfloat16. These follow it in ExecuTorch's.
constexpr std::array kLateDTypes = {DType::UInt16, DType::Float8E5M2, DType::Float8E4M3Fn};
constexpr int kFirstLateDType = static_cast<int>(DType::BFloat16) + 1;

bool holds_dtype(Json member) {
  return member.has_key("dtype") || member.has_key("as_scalar_type");
}

class ExirSchemaReader final : public JsonCopier {
 public:
  explicit ExirSchemaReader(ExecuTorchForm& form) : form_(&form) {}

 private:
  bool respell(Json member, Json object) override {
    if (member.has_key("target") && !object.find("name")) form_->names_calls = false;
    if (!holds_dtype(member)) return false;
    const int number = read_enum(member);
    if (number < kFirstLateDType) return false;
    if (number - kFirstLateDType >= std::ssize(kLateDTypes))
      member.fail(fmt::format("the dtype {} is newer than this version of reknit", number));
    out().key(member.key()).integer(static_cast<int>(kLateDTypes[number - kFirstLateDType]));
    return true;
  }

  ExecuTorchForm* form_;
};

class ExirSchemaWriter final : public JsonCopier {
 public:
  ExirSchemaWriter(const ExecuTorchForm& form, Symbols& symbols)
      : form_(&form), symbols_(&symbols) {}

 private:
  [[noreturn]] static void refuse(std::string_view what) {
    throw Error(fmt::format("the schema of executorch.exir.save has no {}", what));
  }

  bool respell(Json member, Json object) override {
    require_expressible(member);
    if (is_left_out(member, object)) return true;
    const std::string_view key = member.key();
    if (holds_dtype(member)) {
      out().key(key).integer(number_of(static_cast<DType>(read_enum(member))));
    } else if (key == "as_none") {
      out().key(key).raw("[]");
    } else if (key == "as_float" || key == "as_floats") {
      out().key(key);
      write_floats(member);
    } else if (member.is_null() && (key == "min_val" || key == "max_val")) {
      out().key(key).raw(key == "min_val" ? "-Infinity" : "Infinity");
    } else if (key == "expr_str" && member.text().find("Symbol(") != std::string_view::npos) {
      // The loader knows a symbol, and so its range, only by its bare name.
      out().key(key).text(to_string(symbols_->parse(member.text())));
    } else if (key == "outputs" && returns_tuple_of_one(object)) {
      out().key(key).begin_list().begin("as_tensors").begin_list();
      out().raw((*member.items().begin())["as_tensor"].raw()).end_list().end_object().end_list();
    } else {
      return false;
    }
    return true;
  }

  static void require_expressible(Json member) {
    static const auto tags = words_of<TextSet>(
        "as_complex as_float_lists as_int_lists as_nested_tensors as_optional_tensor as_sym_float "
        "as_sym_floats as_string_to_argument");
    static const auto targets = words_of<TextSet>(
        "_operator.and_ _operator.lshift _operator.neg _operator.or_ _operator.pos _operator.pow "
        "_operator.rshift _operator.truediv math.trunc");
    if (tags.contains(member.key())) refuse(fmt::format("argument of the kind `{}`", member.key()));
    if (member.has_key("target") && targets.contains(member.text()))
      refuse(fmt::format("call of `{}`", member.text()));
    if (member.has_key("sym_float_values") && member.members().count() != 0)
      refuse("symbolic floats");
  }

  /// The loader rejects a member that it does not know.
  bool is_left_out(Json member, Json object) const {
    const std::string_view key = member.key();
    if (key == "metadata") return !object.find("target");
    if (key == "name") return !form_->names_calls && object.find("target");
    if (key == "hint" || key == "index" || key == "signature") return member.is_null();
    return key == "kind" || key == "is_hop_single_tensor_return" || key == "sym_float_values" ||
           key == "forward_arg_names";
  }

  static bool returns_tuple_of_one(Json call) {
    const std::optional<Json> is_bare = call.find("is_hop_single_tensor_return");
    if (!is_bare || is_bare->boolean()) return false;
    const Json::Children outputs = call["outputs"].items();
    return outputs.count() == 1 && (*outputs.begin()).find("as_tensor");
  }

  static std::int64_t number_of(DType dtype) {
    if (static_cast<int>(dtype) < kFirstLateDType) return static_cast<int>(dtype);
    const auto* late = std::ranges::find(kLateDTypes, dtype);
    if (late == kLateDTypes.end()) refuse(fmt::format("dtype `{}`", name_of(dtype)));
    return kFirstLateDType + (late - kLateDTypes.begin());
  }

  /// What is not finite is a bare word, and not a string.
  void write_floats(Json json) {
    if (!json.is_array()) {
      out().raw(json.is_string() ? json.text() : json.raw());
      return;
    }
    out().begin_list();
    for (const Json item : json.items()) write_floats(item);
    out().end_list();
  }

  const ExecuTorchForm* form_;
  Symbols* symbols_;
};

}  // namespace

std::string from_exir_schema(Json model, ExecuTorchForm& form) {
  return ExirSchemaReader(form).run(model);
}

std::string to_exir_schema(Json model, const ExecuTorchForm& form, Symbols& symbols) {
  return ExirSchemaWriter(form, symbols).run(model);
}

}  // namespace reknit::engine::pt2
