#pragma once

#include <string_view>
#include <vector>

#include "python/native/mirror.h"

// What Python needs to turn a rewritten mirror into FX again. Where a function takes `object_of`,
// that gives the object for a value's index or for a BlockId.

namespace reknit::python {

struct ListedCall {
  engine::NodeId node;
  std::string_view target;         // `Op::target`
  nb::object source = nb::none();  // The FX node that it is, or that it replaces.
  nb::object results;
  /// Which operands of the source others have replaced. None if the source cannot be copied.
  nb::object substitutes = nb::none();
  nb::object base = nb::none();  // The value that its results are sure to be views of.
  bool is_sealed = false;
  bool was_read = false;
  bool keeps_types = false;
};

ListedCall list_call(const Mirror& mirror, engine::NodeId node);
std::vector<ListedCall> list_calls(const Mirror& mirror, engine::BlockId block);

nb::object spell_argument(const engine::Datum& argument, const nb::callable& object_of,
                          bool as_tuple);

/// `arguments` as `(args, kwargs)`, without the defaults that can be left out.
nb::tuple spell_call(const engine::Op& op, engine::Arguments arguments,
                     const nb::callable& object_of);

/// The tags of every value that has some, by its index.
nb::dict list_tags(const Mirror& mirror);

}  // namespace reknit::python
