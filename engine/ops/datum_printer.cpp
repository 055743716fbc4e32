#include <cmath>

#include <fmt/format.h>

#include "engine/ops/op.h"
#include "engine/support/utf8.h"
#include "engine/types/object.h"

namespace reknit::engine {
namespace {

std::string float_literal(double value) {
  if (std::isnan(value)) return "nan";
  std::string text = fmt::format("{}", value);
  if (text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
  return text;
}

}  // namespace

std::string to_string(const Datum& datum) {
  using enum Datum::Kind;
  switch (datum.kind()) {
    case None: return "None";
    case Bool: return datum.as_bool() ? "True" : "False";
    case Int: return std::to_string(datum.as_int());
    case Float: return float_literal(datum.as_float());
    case String: return quote(datum.text());
    case DType: return name_of(datum.as_dtype());
    case Layout: return name_of(datum.as_layout());
    case MemoryFormat: return name_of(datum.as_format());
    case Device: return "device(" + quote(name_of(datum.as_device())) + ")";
    case Value: return fmt::format("%{}", datum.id().index());
    case Block: return fmt::format("<subgraph {}>", datum.as_block().index());
    case Opaque: return "opaque(" + quote(datum.text()) + ")";
    case Symbolic: return to_string(datum.to_size().value_or(0));
    case Unknown: return "<not provable>";
    case Node: return fmt::format("<node {}>", datum.as_node().index());
    case Operator: return datum.as_op().name();
    case Object: return fmt::format("<{}>", datum.as_object().describe());
    case Unbound: return "<unbound>";
    case List: break;
  }
  std::string text = "[";
  for (const Datum& item : datum.items()) text += (text.size() > 1 ? ", " : "") + to_string(item);
  return text + "]";
}

}  // namespace reknit::engine
