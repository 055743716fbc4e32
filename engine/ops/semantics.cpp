#include "engine/ops/semantics.h"

#include <algorithm>
#include <utility>

// The facts that schemas omit. A name stands for all overloads of an ATen op unless it names one.

namespace reknit::engine {
namespace {

using Role = Parameter::Role;

struct RoleFact {
  Role role;
  std::string_view parameters;
  std::string_view ops;  // With their in-place and copying twins.
};

// Ops are listed because a name proves nothing: `tile` repeats by `dims`, `cosine_similarity`
// counts `dim` after broadcasting, and for `_weight_norm` -1 means "none".
constexpr std::array kRoleFacts{
    RoleFact{Role::Dim,
             "dim dims dim0 dim1 dim2 start_dim end_dim dimension axis0 axis1 source destination",
             "_log_softmax _softmax all amax amin aminmax any argmax argmin argsort cat chunk "
             "concat concatenate count_nonzero cummax cummin cumprod cumsum diagonal diff flatten "
             "flip gather glu index_add index_copy index_fill index_select linalg_vector_norm "
             "log_softmax logcumsumexp logsumexp max mean median min moveaxis movedim narrow "
             "permute prod scatter scatter_add scatter_reduce select select_scatter slice "
             "slice_scatter softmax sort split split_with_sizes squeeze std sum swapaxes swapdims "
             "sym_size sym_stride tensor_split topk transpose unbind unflatten unfold unsafe_chunk "
             "unsafe_split unsafe_split_with_sizes var var_mean"},
    RoleFact{Role::NewDim, "dim", "stack unsqueeze"},
    RoleFact{Role::Index, "index start", "narrow select select_scatter"},
    RoleFact{Role::Start, "start", "slice slice_scatter"},
    RoleFact{Role::End, "end", "slice slice_scatter"},
    RoleFact{Role::Shape, "size sizes shape", "_unsafe_view reshape unflatten view"},
    RoleFact{Role::Expanded, "size", "broadcast_to expand"},
};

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

constexpr std::string_view kDropouts =
    "alpha_dropout dropout feature_alpha_dropout feature_dropout";

constexpr std::array<std::pair<Sharing, std::string_view>, 11> kSharingFacts{{
    {Sharing::Always, "_unsafe_view unsafe_chunk unsafe_split unsafe_split_with_sizes"},
    {Sharing::IfViewable, "reshape"},
    {Sharing::IfViewableAs, "reshape_as"},
    {Sharing::IfFlattenable, "flatten"},
    {Sharing::IfContiguous, "contiguous ravel"},
    {Sharing::IfUnconverted, "to type_as"},
    {Sharing::IfInactive, kDropouts},
    {Sharing::IfEmpty, "native_dropout"},

    {Sharing::IfOneOperand, "einsum"},
    {Sharing::Unknown,
     "_autocast_to_full_precision _autocast_to_reduced_precision _make_dual "
     "_nested_view_from_buffer "
     "_nested_view_from_jagged coalesce conj_physical dequantize diff lift pin_memory resolve_conj "
     "resolve_neg set"},
    // A composite op may return its operand unless it is listed here or has inference.
    {Sharing::Never,
     "adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d adaptive_max_pool1d argsort "
     "avg_pool1d bilinear column_stack conv1d conv2d conv3d conv_transpose1d conv_transpose2d "
     "conv_transpose3d cosine_similarity dstack embedding_bag grid_sampler group_norm gru hstack "
     "instance_norm lstm max_pool1d max_pool2d max_pool3d one_hot outer prelu repeat_interleave "
     "rms_norm row_stack rrelu scaled_dot_product_attention upsample_bicubic2d upsample_bilinear2d "
     "upsample_linear1d upsample_nearest1d upsample_nearest2d upsample_nearest3d "
     "upsample_trilinear3d vstack"},
}};

constexpr std::array<std::pair<Check, std::string_view>, 4> kCheckFacts{{
    {Check::Condition, "_assert_async _assert_scalar"},
    {Check::Range, "sym_constrain_range"},
    {Check::SizeRange, "sym_constrain_range_for_size"},
    {Check::Metadata, "_assert_tensor_metadata"},
}};

constexpr auto kTraitFacts = std::to_array<std::pair<Trait, std::string_view>>({
    // Other names of ops that PyTorch tags.
    {Trait::Pointwise,
     "__and__ __or__ absolute divide floor_divide greater greater_equal hardswish less less_equal "
     "masked_fill multiply negative not_equal rsub subtract true_divide where.Scalar "
     "where.ScalarOther where.ScalarSelf"},
    // Not `maximum` or `minimum`, whose order decides between 0.0 and -0.0.
    {Trait::Commutative,
     "__and__.Tensor __or__.Tensor __xor__.Tensor add.Tensor bitwise_and.Tensor bitwise_or.Tensor "
     "bitwise_xor.Tensor eq.Tensor logical_and.default logical_or.default logical_xor.default "
     "mul.Tensor multiply.Tensor ne.Tensor not_equal.Tensor"},
    {Trait::Join, "cat.default concat.default concatenate.default stack.default"},
    {Trait::Reshaping,
     "_resize_output_ resize_as_sparse_ set_data sparse_resize_ sparse_resize_and_clear_"},
    {Trait::SeesStorage,
     "_reshape_alias _reshape_alias_copy _resize_output _resize_output_ as_strided as_strided_ "
     "as_strided_copy as_strided_scatter is_set_to resize resize_ resize_as resize_as_ set set_ "
     "slice_inverse storage_offset sym_storage_offset view.dtype view_as_complex "
     "view_as_complex_copy view_as_real view_as_real_copy view_copy.dtype"},
    {Trait::ReadsNoData,
     "_assert_tensor_metadata empty_like full_like new_empty new_empty_strided new_full new_ones "
     "new_zeros ones_like sym_numel sym_size sym_storage_offset sym_stride zeros_like"},
    {Trait::SeesStrides,
     "_reshape_alias _reshape_alias_copy as_strided as_strided_ as_strided_copy as_strided_scatter "
     "is_contiguous is_non_overlapping_and_dense is_strides_like_format storage_offset stride "
     "sym_is_contiguous sym_storage_offset sym_stride"},
    {Trait::SeesIdentity, "detach_ requires_grad_ retain_grad set_data"},
    {Trait::StrictView, "_unsafe_view view.default view_as"},
    {Trait::MultiView, "chunk split split_with_sizes unbind"},
    {Trait::LazyView, "_conj _neg_view adjoint conj mH matrix_H"},
    // Of the ops that have inference; any other is taken to.
    {Trait::SavesResult,
     "_log_softmax _safe_softmax _softmax amax amin celu_ copysign cumprod elu_ exp exp2 exp2_ "
     "exp_ expm1 expm1_ hypot leaky_relu_ linalg_vector_norm log_softmax logsumexp max.default "
     "min.default pow.Scalar pow.Tensor_Tensor prod reciprocal reciprocal_ relu relu_ rsqrt "
     "rsqrt_ scaled_dot_product_attention scatter_reduce selu_ sgn sigmoid sigmoid_ softmax "
     "special_erfcx special_exp2 special_expit special_expm1 special_i0e special_i1 special_i1e "
     "special_log_ndtr special_ndtri sqrt sqrt_ std std_mean tan tan_ tanh tanh_"},
    {Trait::Squeezes, "corrcoef cov squeeze squeeze_ squeeze_copy"},
    {Trait::Steps,
     "ceil ceil_ div.Scalar_mode div.Tensor_mode div_.Scalar_mode div_.Tensor_mode fix floor "
     "floor_ floor_divide floor_divide_ fmod fmod_ frac frac_ heaviside histc remainder remainder_ "
     "round round_ sgn sign sign_ trunc trunc_"},
});

// With their in-place and copying twins, and all of `linalg`.
constexpr std::string_view kClampSizes =
    "_linalg_svd chunk combinations cumulative_trapezoid diag diagonal diff dsplit geqrf hsplit "
    "lu_unpack narrow qr slice split svd tensor_split tril_indices triu_indices unsafe_chunk "
    "unsafe_split vander vsplit";

constexpr std::array<std::pair<LayoutRule, std::string_view>, 4> kLayoutFacts{{
    {LayoutRule::Elementwise, "_to_copy clone to type_as"},
    {LayoutRule::Formatted, "conv2d conv3d conv_transpose2d conv_transpose3d convolution"},
    {LayoutRule::KeepsFormat,
     "_native_batch_norm_legit _native_batch_norm_legit_no_training batch_norm native_batch_norm"},
    {LayoutRule::KeepsGaps, "copy select_scatter slice_scatter"},
}};

// With their in-place twins. Each rounds once, as IEEE 754 says, or not at all.
constexpr std::string_view kRoundOnce =
    "abs add amax amin arange ceil clamp clamp_max clamp_min clip copysign div embedding empty "
    "empty_like empty_strided eye fill floor fmax fmin full full_like gather hardtanh index "
    "index_copy masked_fill masked_scatter masked_select max maximum min minimum mul neg new_empty "
    "new_full new_ones new_zeros ones ones_like outer relu relu6 repeat_interleave round.default "
    "rsub scalar_tensor scatter.src scatter.value sgn sign sort square sub topk tril triu "
    "true_divide trunc where zero zeros zeros_like";

constexpr std::string_view kViewsThatRead = "narrow.Tensor tensor_split.tensor_indices_or_sections";

constexpr std::string_view kNotViewCopies = "_reshape_copy _to_copy index_copy lift_fresh_copy";

constexpr std::string_view kTakeNumbers =
    "_conj _to_copy add add_ copy copy_ div div_ divide divide_ floor_divide floor_divide_ mul "
    "mul_ "
    "multiply multiply_ sub sub_ subtract subtract_ to true_divide true_divide_";

constexpr std::string_view kMoveData =
    "_reshape_copy _to_copy clone constant_pad_nd contiguous copy flatten flip index_select "
    "lift_fresh_copy ravel repeat reshape reshape_as roll select_scatter slice_scatter tile to "
    "type_as";

constexpr std::string_view kHiddenEffects =
    "_cudnn_init_dropout_state "
    "_functional_assert_async _functional_assert_scalar _functional_sym_constrain_range "
    "_functional_sym_constrain_range_for_size _make_dep_token from_file";

constexpr std::string_view kUpdateStatistics =
    "_batch_norm_impl_index batch_norm batch_norm_gather_stats batch_norm_gather_stats_with_counts "
    "batch_norm_update_stats cudnn_batch_norm instance_norm miopen_batch_norm native_batch_norm";

constexpr std::string_view kRandomInTraining =
    "_scaled_dot_product_attention_math _scaled_dot_product_cudnn_attention "
    "_scaled_dot_product_efficient_attention _scaled_dot_product_flash_attention "
    "_scaled_dot_product_flash_attention_for_cpu gru lstm native_dropout rnn_relu rnn_tanh rrelu "
    "scaled_dot_product_attention";

void add_trait(Op& op, Trait trait, bool applies = true) {
  if (applies) op.traits |= 1U << static_cast<unsigned>(trait);
}

bool names_op(std::string_view names, const Op& op) {
  return is_aten(op) && lists(names, op.base, op.overload);
}

template <class Fact, std::size_t N>
std::optional<Fact> fact_about(const Op& op,
                               const std::array<std::pair<Fact, std::string_view>, N>& facts) {
  for (const auto& [fact, names] : facts) {
    if (names_op(names, op)) return fact;
  }
  return std::nullopt;
}

void assign_roles(Op& op) {
  const std::string base = functional_base(op);
  for (const RoleFact& fact : kRoleFacts) {
    if (!is_aten(op) || !lists(fact.ops, base)) continue;
    for (Parameter& parameter : op.parameters) {
      if (parameter.type.base == SchemaType::Base::Int && lists(fact.parameters, parameter.name)) {
        parameter.role = fact.role;
      }
    }
  }
}

void assign_traits(Op& op, unsigned tags) {
  add_trait(op, Trait::Core, (tags & kCore) != 0);
  add_trait(op, Trait::Pointwise, (tags & kPointwise) != 0 && op.base != "equal");
  add_trait(op, Trait::Random, (tags & kSeeded) != 0 || op.position_of("generator"));
  add_trait(op, Trait::Reshaping, (tags & kInplaceView) != 0 && op.base != "detach_");
  add_trait(op, Trait::Mutating, std::ranges::any_of(op.parameters, &Parameter::written));
  add_trait(op, Trait::SeesStorage, op.space == "prims" && op.base.starts_with("as_strided"));
  add_trait(op, Trait::SeesStorage, op.space == "python" && op.base == "observe");
  add_trait(op, Trait::Commutative,
            op.is(Trait::ScalarOp) && lists("add and_ eq mul ne or_", op.base));
  add_trait(op, Trait::ViewCopy,
            is_aten(op) && op.base.ends_with("_copy") && !op.base.starts_with("_foreach") &&
                !takes_out(op) && !names_op(kNotViewCopies, op));
  add_trait(op, Trait::ClampsSizes,
            op.is(Trait::Declared) || op.base.starts_with("linalg_") ||
                (is_aten(op) && lists(kClampSizes, functional_base(op))));
  for (const auto& [trait, names] : kTraitFacts) add_trait(op, trait, names_op(names, op));
}

/// Those that hold with or without a schema.
void assign_traits_by_name(Op& op) {
  const auto mentions = [&](std::string_view word) {
    return op.base.find(word) != std::string::npos;
  };
  add_trait(op, Trait::Quantization,
            mentions("quantize_") || mentions("dequantize") || mentions("choose_qparams"));
  if (!op.is(Trait::Opaque)) return;
  add_trait(op, Trait::ClampsSizes);
  add_trait(op, Trait::SeesIdentity, !op.target.starts_with("torch.ops.") || mentions("hook"));
}

void find_slots(const Op& op, Semantics& semantics) {
  semantics.slots.fill(Semantics::kAbsent);
  if (!is_aten(op)) return;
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
  const bool drops = is_aten(op) && lists(kDropouts, functional_base(op));
  semantics.needs_training = drops || (!op.is(Trait::Mutating) && names_op(kRandomInTraining, op));
  if (names_op(kUpdateStatistics, op)) {
    semantics.needs_training = !op.is(Trait::Mutating);
    for (const std::string_view name : {"running_mean", "running_var"}) {
      if (const auto position = op.position_of(name)) semantics.hidden_writes |= 1U << *position;
    }
    add_trait(op, Trait::Mutating);
  }
  semantics.check = fact_about(op, kCheckFacts).value_or(Check::None);
  add_trait(op, Trait::Assertion, semantics.check != Check::None);
  semantics.has_effects = op.is(Trait::Mutating) || op.is(Trait::Random) || op.is(Trait::Opaque) ||
                          op.is(Trait::Boundary) || op.returns.empty() ||
                          names_op(kHiddenEffects, op);
}

Sharing sharing_of(const Op& op, std::size_t aliased_returns, bool may_hand_back) {
  if (op.is(Trait::Opaque)) return Sharing::Unknown;
  if (aliased_returns > 0 && (takes_out(op) || op.is(Trait::Declared))) return Sharing::Unknown;
  if (const auto listed = fact_about(op, kSharingFacts)) return *listed;
  if (aliased_returns > 0) {
    // `set_` returns its first argument, but with the storage of another.
    const bool of_first = aliased_returns == op.returns.size() && op.base != "set_" &&
                          op.parameters.front().aliased && !op.parameters.front().type.list;
    return of_first ? Sharing::Always : Sharing::Unknown;
  }
  const bool returns_tensor = std::ranges::any_of(
      op.returns, [](const SchemaType& type) { return type.base == SchemaType::Base::Tensor; });
  return may_hand_back && returns_tensor ? Sharing::Unknown : Sharing::Never;
}

bool has_spellings(const Parameter& parameter) {
  const SchemaType& type = parameter.type;
  return parameter.role != Role::Plain || type.fixed_length > 0 ||
         type.base == SchemaType::Base::Float || type.base == SchemaType::Base::Device;
}

}  // namespace

bool lists(std::string_view names, std::string_view base, std::string_view overload) {
  for (std::size_t at = names.find(base); at != std::string_view::npos;
       at = names.find(base, at + 1)) {
    if (at > 0 && names[at - 1] != ' ') continue;
    const std::string_view rest =
        names.substr(at + base.size(), names.find(' ', at) - at - base.size());
    if (rest.empty() || (rest.front() == '.' && rest.substr(1) == overload)) return true;
  }
  return false;
}

std::string functional_base(const Op& op) {
  const std::string& base = op.base;
  if (op.is(Trait::ViewCopy)) return base.substr(0, base.rfind('_'));
  if (op.parameters.empty() || !op.parameters.front().written || !base.ends_with('_')) return base;
  return base.starts_with("__i") ? "__" + base.substr(3) : base.substr(0, base.size() - 1);
}

bool is_aten(const Op& op) {
  return op.space == "aten" && !op.is(Trait::Opaque) && !op.is(Trait::Declared);
}

bool takes_out(const Op& op) {
  return std::ranges::any_of(op.parameters, [](const Parameter& parameter) {
    return parameter.written && parameter.keyword_only;
  });
}

Semantics annotate(Op& op, unsigned tags, std::size_t aliased_returns) {
  Semantics semantics;
  if (!op.is(Trait::Opaque)) {
    assign_traits(op, tags);
    assign_roles(op);
    attach_inference(op, semantics);
  }
  assign_traits_by_name(op);
  find_slots(op, semantics);
  find_effects(op, semantics);
  semantics.sharing =
      sharing_of(op, aliased_returns, (tags & kComposite) != 0 && semantics.infer == nullptr);
  add_trait(op, Trait::ReadsNoData,
            semantics.sharing == Sharing::Always && !op.is(Trait::Mutating) &&
                !names_op(kViewsThatRead, op));
  semantics.has_spellings =
      !op.is(Trait::Opaque) && std::ranges::any_of(op.parameters, has_spellings);
  semantics.takes_numbers =
      op.is(Trait::Opaque) || op.space == "prims" || names_op(kTakeNumbers, op);
  semantics.moves_data = op.is(Trait::Join) || op.is(Trait::ViewCopy) || names_op(kMoveData, op);
  semantics.converts = names_op("_to_copy to type_as", op);
  semantics.layout_rule =
      fact_about(op, kLayoutFacts)
          .value_or(op.is(Trait::Pointwise) ? LayoutRule::Elementwise : LayoutRule::Other);
  semantics.needs_packed_operand = names_op("_weight_norm native_group_norm", op);
  semantics.rounds_once = is_aten(op) && lists(kRoundOnce, functional_base(op), op.overload);
  add_trait(op, Trait::SavesResult,
            is_aten(op) && semantics.infer == nullptr && semantics.sharing != Sharing::Always);
  return semantics;
}

}  // namespace reknit::engine
