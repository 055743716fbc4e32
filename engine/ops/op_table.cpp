#include "engine/ops/op_table.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <deque>
#include <iterator>
#include <map>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "engine/ops/schema.h"
#include "engine/ops/semantics.h"
#include "engine/support/spelling.h"
#include "reknit/error.h"

namespace reknit::engine {
namespace {

struct SchemaRow {
  std::string_view name;
  const char* signature;
  unsigned tags;
};

constexpr SchemaRow kSchemaRows[] = {
// NOLINT(modernize-avoid-c-arrays): the length is generated.
#include "engine/ops/schemas.inc"
};

/// Python's arithmetic and reknit's own ops: a signature, and the targets that have it.
constexpr auto kPythonOpRows = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"(Scalar a, Scalar b) -> Scalar",
     "_operator.add _operator.and_ _operator.floordiv _operator.lshift _operator.mod _operator.mul "
     "_operator.or_ _operator.pow _operator.rshift _operator.sub torch.sym_max torch.sym_min"},
    {"(Scalar a, Scalar b) -> SymBool",
     "_operator.eq _operator.ge _operator.gt _operator.le _operator.lt _operator.ne"},
    {"(Scalar a, Scalar b) -> SymFloat", "_operator.truediv"},
    {"(Scalar a) -> Scalar", "_operator.neg _operator.pos"},
    {"(Scalar a) -> SymFloat", "torch.sym_float torch._sym_sqrt"},
    {"(Scalar a) -> SymInt", "torch.sym_int"},
    {"(Scalar x) -> SymInt", "math.trunc"},
    {"(Scalar a) -> SymBool", "torch.sym_not"},
    {"(Scalar b, Scalar t, Scalar f) -> Scalar", "torch.sym_ite"},
    {"(Any data, ScalarType? dtype=None, *, Device? device=None) -> Tensor", "reknit.tensor"},
    {"(SymInt[] shape, ScalarType dtype, *, Device? device=None, SymInt[]? strides=None) -> Tensor",
     "reknit.fake"},
});

/// The ids of the rows above, which are the same in every process.
constexpr std::size_t kFixedIds = [] {
  std::size_t count = std::size(kSchemaRows);
  for (const auto& row : kPythonOpRows) count += 1 + std::ranges::count(row.second, ' ');
  return count;
}();

constexpr std::string_view kScalarSpace = "operator";
constexpr std::string_view kTargetPrefix = "torch.ops.";

std::span<const SchemaRow> rows_starting(const std::string& prefix) {
  const auto found = std::ranges::equal_range(
      kSchemaRows, std::string_view(prefix), {},
      [&](const SchemaRow& row) { return row.name.substr(0, prefix.size()); });
  return {found.begin(), found.end()};
}

std::size_t index_of(const SchemaRow& row) {
  return static_cast<std::size_t>(&row - std::begin(kSchemaRows));
}

std::optional<std::size_t> row_named(std::string_view name) {
  const SchemaRow* row = std::ranges::lower_bound(kSchemaRows, name, {}, &SchemaRow::name);
  if (row == std::end(kSchemaRows) || row->name != name) return std::nullopt;
  return index_of(*row);
}

/// Splits `space.base.overload`, in which only the base is sure to be there.
void assign_names(Op& op, std::string_view name) {
  const std::size_t first = name.find('.');
  if (first != std::string_view::npos) op.space = name.substr(0, first);
  name.remove_prefix(first + 1);
  const std::size_t second = name.find('.');
  op.base = name.substr(0, second);
  if (second != std::string_view::npos) op.overload = name.substr(second + 1);
}

bool same_signature(const Op& a, const Op& b) {
  return std::ranges::equal(a.parameters, b.parameters, {}, &Parameter::type, &Parameter::type);
}

struct Entry {
  Op op;
  Semantics semantics;
};

/// Owns every op but the declared ones. Callers hold its lock.
class OpRegistry {
 public:
  static OpRegistry& instance() {
    static OpRegistry registry;
    return registry;
  }

  /// The op in `cell`, which `make` provides the first time.
  template <class Make>
  static const Op& once(std::atomic<const Op*>& cell, const Make& make) {
    if (const Op* op = cell.load(std::memory_order_acquire)) return *op;
    OpRegistry& registry = instance();
    const std::scoped_lock lock(registry.mutex);
    if (cell.load() == nullptr) cell.store(&make(registry), std::memory_order_release);
    return *cell.load();
  }

  /// Never used again, so no table can take one op for another.
  std::size_t new_id() { return next_id_++; }

  const Op& add(std::size_t id, Schema schema, unsigned tags = 0) {
    return fill(entries_.emplace_back(), id, std::move(schema), tags);
  }

  Op& fill(Entry& entry, std::size_t id, Schema schema, unsigned tags = 0) {
    Op& op = entry.op = std::move(schema.op);
    op.id = static_cast<std::uint32_t>(id);
    entry.semantics = annotate(op, tags, schema.aliased_returns);
    op.semantics = &entry.semantics;
    if (op.is(Trait::Aten)) entry.semantics.twin = twin_row(op);
    return op;
  }

  std::mutex mutex;
  Arena arena;
  std::map<std::pair<std::string, std::uint64_t>, std::weak_ptr<const Op>> declared;
  std::multimap<std::string, const Op*, std::less<>> opaque;

 private:
  std::optional<std::size_t> twin_row(const Op& op) {
    const std::string base = functional_base(op);
    if (base == op.base) {
      const bool is_view = !op.parameters.empty() && op.parameters.front().aliased;
      if (!is_view || op.is(Trait::Mutating) || base == "lift_fresh") return std::nullopt;
      return row_named("aten." + base + "_copy." + op.overload);
    }
    // Overloads of twins are not always named alike: `pow_.Scalar` is `pow.Tensor_Scalar`.
    for (const SchemaRow& row : rows_starting("aten." + base + '.')) {
      const Arena::Mark mark = arena.mark();
      const bool same = same_signature(op, parse_schema(row.signature, arena).op);
      arena.rewind(mark);
      if (same) return index_of(row);
    }
    return std::nullopt;
  }

  std::deque<Entry> entries_;
  std::size_t next_id_ = kFixedIds;
};

const Op& op_in_row(std::size_t index) {
  static std::array<std::atomic<const Op*>, std::size(kSchemaRows)> cells;
  return OpRegistry::once(cells.at(index), [&](OpRegistry& registry) -> const Op& {
    const SchemaRow& row = kSchemaRows[index];
    Schema schema = parse_schema(row.signature, registry.arena);
    assign_names(schema.op, row.name);
    schema.op.target = std::string(kTargetPrefix).append(row.name);
    return registry.add(index, std::move(schema), row.tags);
  });
}

const std::vector<const Op*>& python_ops() {
  static const std::vector<const Op*> kOps = [] {
    OpRegistry& registry = OpRegistry::instance();
    const std::scoped_lock lock(registry.mutex);
    std::vector<const Op*> ops;
    for (const auto& [signature, targets] : kPythonOpRows) {
      for (const std::string_view target : words_of(targets)) {
        Schema schema = parse_schema(signature, registry.arena);
        schema.op.target = target;
        const bool is_own = target.starts_with(kOwnSpace);
        schema.op.space = is_own ? kOwnSpace : kScalarSpace;
        schema.op.base = target.substr(target.find_first_not_of("._", target.find('.')));
        schema.op.traits = is_own ? 0 : bit_of(Trait::ScalarOp);
        ops.push_back(&registry.add(std::size(kSchemaRows) + ops.size(), std::move(schema)));
      }
    }
    return ops;
  }();
  return kOps;
}

const Op* python_op_named(std::string_view space, std::string_view base) {
  if (space != kScalarSpace && space != kOwnSpace) return nullptr;
  const auto found = std::ranges::find_if(
      python_ops(), [&](const Op* op) { return op->base == base && op->space == space; });
  return found == python_ops().end() ? nullptr : *found;
}

const Op& boundary_op(std::atomic<const Op*>& cell, const char* name, const char* signature) {
  return OpRegistry::once(cell, [&](OpRegistry& registry) -> const Op& {
    Schema schema = parse_schema(signature, registry.arena);
    schema.op.target = schema.op.base = name;
    schema.op.traits = bit_of(Trait::Boundary);
    return registry.add(registry.new_id(), std::move(schema));
  });
}

const Op* twin_of(const Op& op) {
  const std::optional<std::size_t> row = op.semantics->twin;
  return row ? &op_in_row(*row) : nullptr;
}

/// Overloads that export prefers come first; the rest keep the order of their names.
int preference(const Op* op) {
  if (op->base.ends_with("with_sizes") || op->base.ends_with("with_sizes_copy")) return 1;
  if (op->overload == "correction") return -1;  // Of `std` and `var`.
  constexpr std::array<std::string_view, 5> kUsual = {"default", "Tensor", "Tensor_mode", "self",
                                                      "int"};
  return std::ranges::count(kUsual, op->overload) != 0 ? 0 : 2;
}

bool same_spelling(const Parameter& a, const Parameter& b) {
  return a.name == b.name && a.type == b.type && a.keyword_only == b.keyword_only;
}

}  // namespace

const Op* find_op(std::string_view name) {
  if (const auto row = row_named(name)) return &op_in_row(*row);
  const std::size_t dot = name.find('.');
  return python_op_named(name.substr(0, dot), name.substr(dot + 1));
}

const Op& builtin_op(std::string_view name) {
  const Op* op = find_op(name);
  if (op == nullptr) throw std::logic_error("the op table lacks " + std::string(name));
  return *op;
}

bool has_fixed_id(const Op& op) { return op.id < kFixedIds; }

const Op& op_with_id(std::uint32_t id) {
  return id < std::size(kSchemaRows) ? op_in_row(id)
                                     : *python_ops().at(id - std::size(kSchemaRows));
}

std::string_view signature_of(const Op& op) {
  return op.id < std::size(kSchemaRows) ? kSchemaRows[op.id].signature : "";
}

const Op* find_target(std::string_view target) {
  if (!target.starts_with(kTargetPrefix)) {
    const auto found = std::ranges::find(python_ops(), target, &Op::target);
    return found != python_ops().end() && (*found)->is(Trait::ScalarOp) ? *found : nullptr;
  }
  const auto row = row_named(target.substr(kTargetPrefix.size()));
  return row ? &op_in_row(*row) : nullptr;
}

std::vector<const Op*> overloads_of(std::string_view space, std::string_view base) {
  // A named pattern asks again wherever it is used.
  thread_local std::map<std::string, std::vector<const Op*>, std::less<>> in_aten;
  if (const auto known = space == "aten" ? in_aten.find(base) : in_aten.end();
      known != in_aten.end())
    return known->second;
  std::vector<const Op*> ops;
  const auto gather = [&](std::string_view name) {
    for (const SchemaRow& row : rows_starting(std::string(space) + '.' + std::string(name) + '.')) {
      const Op& op = op_in_row(index_of(row));
      if (!takes_out(op)) ops.push_back(&op);
    }
  };
  if (const Op* op = python_op_named(space, base)) ops.push_back(op);
  gather(base);
  if (base == "split") gather("split_with_sizes");
  if (base == "split_copy") gather("split_with_sizes_copy");
  std::ranges::stable_sort(ops, {}, preference);
  if (space == "aten" && !ops.empty()) in_aten.emplace(base, ops);
  return ops;
}

std::vector<std::string_view> op_names(std::string_view space) {
  std::vector<std::string_view> names;
  for (const Op* op : python_ops()) {
    if (op->space == space) names.emplace_back(op->base);
  }
  for (const SchemaRow& row : rows_starting(std::string(space) + '.')) {
    const std::string_view rest = row.name.substr(space.size() + 1);
    const std::string_view base = rest.substr(0, rest.find('.'));
    if (names.empty() || names.back() != base) names.push_back(base);
  }
  return names;
}

std::shared_ptr<const Op> declare_op(std::string_view schema, std::uint64_t traits) {
  const std::pair key(std::string(schema), traits);
  OpRegistry& registry = OpRegistry::instance();
  const std::scoped_lock lock(registry.mutex);
  if (const auto known = registry.declared.find(key); known != registry.declared.end()) {
    if (std::shared_ptr<const Op> op = known->second.lock()) return op;
  }
  if (std::has_single_bit(registry.declared.size()))
    std::erase_if(registry.declared, [](const auto& known) { return known.second.expired(); });
  const auto owner = std::make_shared<std::pair<Entry, Arena>>();
  Schema parsed = parse_schema(schema, owner->second);
  Op& op = parsed.op;
  if (op.base.empty()) throw Error("expected a name such as `mylib::my_op` at character 1");
  if (op.overload.empty()) op.overload = "default";
  op.target = std::string(kTargetPrefix) + op.name();
  op.schema = schema;
  op.traits = traits | bit_of(Trait::Declared);
  std::shared_ptr<const Op> declared(
      owner, &registry.fill(owner->first, registry.new_id(), std::move(parsed)));
  registry.declared[key] = owner->first.op.owner = declared;
  return declared;
}

const Op& opaque_op(std::string_view target, std::vector<Parameter> parameters,
                    std::vector<SchemaType> returns) {
  OpRegistry& registry = OpRegistry::instance();
  const std::scoped_lock lock(registry.mutex);
  for (auto [known, end] = registry.opaque.equal_range(target); known != end; ++known) {
    const Op& op = *known->second;
    if (op.returns == returns && std::ranges::equal(op.parameters, parameters, same_spelling)) {
      return op;
    }
  }
  Op op{.target = std::string(target),
        .parameters = std::move(parameters),
        .returns = std::move(returns),
        .traits = bit_of(Trait::Opaque)};
  assign_names(op, target.substr(target.starts_with(kTargetPrefix) ? kTargetPrefix.size() : 0));
  if (op.space == "higher_order") op.traits |= bit_of(Trait::HigherOrder);
  return *registry.opaque.emplace(target, &registry.add(registry.new_id(), {std::move(op)}))
              ->second;
}

const Op& fake_op() { return *python_op_named(kOwnSpace, "fake"); }

const Op& input_op() {
  static std::atomic<const Op*> cell;
  return boundary_op(cell, "input", "() -> Any");
}

const Op& output_op() {
  static std::atomic<const Op*> cell;
  return boundary_op(cell, "output", "(Any[] outputs) -> ()");
}

const Op* copying_twin(const Op& view) {
  return view.is(Trait::ViewCopy) || view.is(Trait::Mutating) ? nullptr : twin_of(view);
}

const Op* viewing_twin(const Op& view_copy) {
  return view_copy.is(Trait::ViewCopy) ? twin_of(view_copy) : nullptr;
}

const Op* functional_twin(const Op& in_place) {
  return in_place.is(Trait::Mutating) ? twin_of(in_place) : nullptr;
}

}  // namespace reknit::engine
