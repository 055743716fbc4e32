#include "engine/ops/semantics.h"

#include <algorithm>
#include <utility>

#include "engine/ops/op_table.h"
#include "engine/support/spelling.h"

namespace reknit::engine {
namespace {

/// The names of the parameters that can have each role.
constexpr auto kRoleNames = std::to_array<std::pair<Role, std::string_view>>({
    {Role::Dim,
     "dim dims dim0 dim1 dim2 start_dim end_dim dimension axis0 axis1 source destination"},
    {Role::NewDim, "dim"},
    {Role::Index, "index start"},
    {Role::Start, "start"},
    {Role::End, "end"},
    {Role::Shape, "size sizes shape"},
    {Role::Expanded, "size"},
});

constexpr std::array<std::string_view, static_cast<std::size_t>(Slot::Count)> kSlotNames{
    "dim",
    "keepdim",
    "dtype",
    "layout",
    "device",
    "memory_format",
    "copy",
    "alpha",
    "train training use_input_stats",
    "p dropout dropout_p"};

bool lists(std::string_view words, std::string_view word) {
  return words.find(word) != std::string_view::npos &&
         std::ranges::count(words_of(words), word) != 0;
}

void add_trait(Op& op, Trait trait, bool applies = true) {
  if (applies) op.traits |= bit_of(trait);
}

void assign_roles(Op& op, unsigned roles) {
  for (const auto& [role, names] : kRoleNames) {
    if ((roles & (1U << static_cast<unsigned>(role))) == 0) continue;
    for (Parameter& parameter : op.parameters) {
      if (parameter.type.base == SchemaType::Base::Int && lists(names, parameter.name))
        parameter.role = role;
    }
  }
}

/// Those that follow from its tags, its schema and the way that PyTorch names ops.
void assign_traits(Op& op, unsigned tags) {
  const auto mentions = [&](std::string_view word) {
    return op.base.find(word) != std::string::npos;
  };
  add_trait(op, Trait::Quantization,
            mentions("quantize_") || mentions("dequantize") || mentions("choose_qparams"));
  const bool is_opaque = op.is(Trait::Opaque);
  add_trait(op, Trait::ClampsSizes,
            is_opaque || op.is(Trait::Declared) || op.base.starts_with("linalg_"));
  add_trait(op, Trait::TakesNumbers, is_opaque || op.space == "prims");
  add_trait(op, Trait::SeesIdentity,
            is_opaque && (!op.target.starts_with("torch.ops.") || mentions("hook")));
  if (is_opaque) return;
  add_trait(op, Trait::Aten, op.space == "aten" && !op.is(Trait::Declared));
  add_trait(op, Trait::Core, (tags & kCore) != 0);
  add_trait(op, Trait::Pointwise, (tags & kPointwise) != 0);
  add_trait(op, Trait::Random, (tags & kSeeded) != 0 || op.position_of("generator"));
  add_trait(op, Trait::Reshaping, (tags & kInplaceView) != 0);
  add_trait(op, Trait::Mutating, std::ranges::any_of(op.parameters, &Parameter::written));
  add_trait(op, Trait::ViewCopy,
            op.is(Trait::Aten) && op.base.ends_with("_copy") && !op.base.starts_with("_foreach") &&
                !takes_out(op));
}

void choose_inference(const Op& op, Semantics& semantics) {
  if (op.is(Trait::Reshaping) || takes_out(op)) semantics.infer = nullptr;
  semantics.in_place =
      semantics.infer != nullptr && op.is(Trait::Mutating) && functional_base(op) != op.base;
  if (semantics.infer != nullptr && op.is(Trait::ViewCopy) && !op.is(Trait::SeesStorage))
    semantics.layout_need = LayoutNeed::Nothing;
  if (semantics.in_place || takes_out(op)) semantics.layout_need = LayoutNeed::Strides;
  if (semantics.layout_rule == LayoutRule::Other && op.is(Trait::Pointwise))
    semantics.layout_rule = LayoutRule::Elementwise;
}

void find_slots(const Op& op, Semantics& semantics) {
  semantics.slots.fill(Semantics::kAbsent);
  if (!op.is(Trait::Aten) && op.space != kOwnSpace) return;
  for (std::size_t slot = 0; slot < kSlotNames.size(); ++slot) {
    for (std::size_t position = 0; position < op.parameters.size(); ++position) {
      if (lists(kSlotNames.at(slot), op.parameters[position].name)) {
        semantics.slots.at(slot) = static_cast<std::uint8_t>(position);
      }
    }
  }
  // In training it draws its mask even if it drops nothing.
  if (op.base == "native_dropout") {
    semantics.slots[static_cast<std::size_t>(Slot::DropRate)] = Semantics::kAbsent;
  }
}

void find_effects(Op& op, Semantics& semantics) {
  semantics.needs_training =
      op.is(Trait::Drops) || (!op.is(Trait::Mutating) && op.is(Trait::RandomInTraining));
  if (op.is(Trait::UpdatesStatistics)) {
    semantics.needs_training = !op.is(Trait::Mutating);
    for (const std::string_view name : {"running_mean", "running_var"}) {
      if (const auto position = op.position_of(name)) semantics.hidden_writes |= 1U << *position;
    }
    add_trait(op, Trait::Mutating);
  }
  add_trait(op, Trait::Assertion, semantics.check != Check::None);
  add_trait(op, Trait::HasEffects,
            op.is(Trait::Mutating) || op.is(Trait::Random) || op.is(Trait::Opaque) ||
                op.is(Trait::Boundary) || op.returns.empty() || op.is(Trait::HiddenEffect));
}

Sharing sharing_of(const Op& op, const OpRecord& record, std::size_t aliased_returns,
                   bool is_composite) {
  if (op.is(Trait::Opaque)) return Sharing::Unknown;
  if (aliased_returns > 0 && (takes_out(op) || op.is(Trait::Declared))) return Sharing::Unknown;
  if (record.sharing) return *record.sharing;
  if (aliased_returns > 0) {
    const bool of_first = aliased_returns == op.returns.size() && op.parameters.front().aliased &&
                          !op.parameters.front().type.list;
    return of_first ? Sharing::Always : Sharing::Unknown;
  }
  const bool returns_tensor = std::ranges::any_of(
      op.returns, [](const SchemaType& type) { return type.base == SchemaType::Base::Tensor; });
  return is_composite && record.infer == nullptr && returns_tensor ? Sharing::Unknown
                                                                   : Sharing::Never;
}

bool has_spellings(const Parameter& parameter) {
  const SchemaType& type = parameter.type;
  return parameter.role != Role::Plain || type.fixed_length > 0 ||
         type.base == SchemaType::Base::Float || type.base == SchemaType::Base::Device;
}

}  // namespace

std::string functional_base(const Op& op) {
  const std::string& base = op.base;
  if (op.is(Trait::ViewCopy)) return base.substr(0, base.rfind('_'));
  if (op.parameters.empty() || !op.parameters.front().written || !base.ends_with('_')) return base;
  return base.starts_with("__i") ? "__" + base.substr(3) : base.substr(0, base.size() - 1);
}

bool takes_out(const Op& op) {
  return std::ranges::any_of(op.parameters, [](const Parameter& parameter) {
    return parameter.written && parameter.keyword_only;
  });
}

Semantics annotate(Op& op, unsigned tags, std::size_t aliased_returns) {
  assign_traits(op, tags);
  Semantics semantics{record_of(op)};
  op.traits = (op.traits | semantics.traits) & ~semantics.lacks;
  op.control = semantics.control;
  op.arithmetic = semantics.arithmetic;
  op.shapes = semantics.shapes;
  assign_roles(op, semantics.roles);
  choose_inference(op, semantics);
  find_slots(op, semantics);
  find_effects(op, semantics);
  semantics.shares = sharing_of(op, semantics, aliased_returns, (tags & kComposite) != 0);
  add_trait(op, Trait::MayShare, semantics.shares != Sharing::Never);
  add_trait(op, Trait::HasSpellings,
            !op.is(Trait::Opaque) && std::ranges::any_of(op.parameters, has_spellings));
  const bool always_shares = semantics.shares == Sharing::Always;
  add_trait(op, Trait::ReadsNoData, always_shares && !op.is(Trait::Mutating));
  add_trait(op, Trait::MovesData, op.is(Trait::Join) || op.is(Trait::ViewCopy));
  // Records list this only for ops that have inference; any other is taken to.
  add_trait(op, Trait::SavesResult,
            op.is(Trait::Aten) && semantics.infer == nullptr && !always_shares);
  op.traits &= ~semantics.lacks;
  return semantics;
}

}  // namespace reknit::engine
