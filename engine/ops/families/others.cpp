// The ops that have no shape function, but of which more is known than their schemas say.

#include <array>

#include "engine/ops/record.h"

namespace reknit::engine::inferring {

std::span<const OpRecord> other_records() {
  using enum Trait;
  static constexpr std::array kRecords{
      OpRecord{"addbmm addmv", AddsFirst},
      OpRecord{"_linalg_svd combinations cumulative_trapezoid diag geqrf lu_unpack qr svd vander",
               ClampsSizes},
      OpRecord{"higher_order::wrap_with_autocast", Control::Autocast},
      OpRecord{"higher_order::cond", Control::Cond, ReturnsTuple},
      OpRecord{"higher_order::wrap_with_set_grad_enabled", Control::GradMode},
      OpRecord{"higher_order::while_loop", Control::Loop, ReturnsTuple, TestsFirst},
      OpRecord{"higher_order::map_impl higher_order::scan", Control::Loop, ReturnsTuple},
      OpRecord{"_cudnn_init_dropout_state _functional_assert_async _functional_assert_scalar "
               "_functional_sym_constrain_range _functional_sym_constrain_range_for_size "
               "_make_dep_token from_file",
               HiddenEffect},
      OpRecord{"equal", Lacks{Pointwise}},
      OpRecord{"matrix_H", LazyView, Permutes},
      OpRecord{"_conj", LazyView, TakesNumbers},
      OpRecord{"_neg_view adjoint conj mH", LazyView},
      OpRecord{"_reshape_copy", MovesData, Lacks{ViewCopy}},
      OpRecord{"_scaled_dot_product_attention_math _scaled_dot_product_cudnn_attention "
               "_scaled_dot_product_efficient_attention _scaled_dot_product_flash_attention "
               "_scaled_dot_product_flash_attention_for_cpu rnn_relu rnn_tanh",
               RandomInTraining},
      OpRecord{"new_empty_strided", ReadsNoData},
      OpRecord{"set_data", Reshaping, SeesIdentity},
      OpRecord{"_resize_output_ resize_as_sparse_ sparse_resize_ sparse_resize_and_clear_",
               Reshaping},
      OpRecord{"higher_order::auto_functionalized higher_order::auto_functionalized_v2",
               Functionalizes},
      OpRecord{"higher_order::associative_scan", ReturnsTuple},
      OpRecord{"sym_stride", Role::Dim, ReadsNoData, SeesStrides},
      OpRecord{"index_copy", Role::Dim, RoundsOnce, Lacks{ViewCopy}},
      OpRecord{"aminmax glu index_add index_fill logcumsumexp median", Role::Dim},
      OpRecord{"masked_scatter masked_select", RoundsOnce},
      OpRecord{"broadcast_tensors channel_shuffle diag_embed im2col meshgrid pixel_shuffle "
               "kthvalue pixel_unshuffle rot90 take",
               RoundsOnce},
      OpRecord{"fake_quantize_per_channel_affine fake_quantize_per_tensor_affine "
               "quantized_decomposed::dequantize_per_channel_group "
               "quantized_decomposed::dequantize_per_token",
               Sharing::Never, RoundsOnce, Grows},
      OpRecord{"fliplr flipud take_along_dim", Sharing::Never, RoundsOnce},
      OpRecord{"cdist cross_entropy_loss isclose kron l1_loss linalg_norm log_sigmoid nll_loss_nd "
               "pairwise_distance tensordot",
               Sharing::Never},
      OpRecord{"requires_grad_ retain_grad", SeesIdentity},
      OpRecord{"sym_storage_offset", SeesStorage, ReadsNoData, SeesStrides},
      OpRecord{"_reshape_alias as_strided as_strided_scatter storage_offset", SeesStorage,
               SeesStrides},
      OpRecord{"_resize_output is_set_to prims::as_strided prims::as_strided_scatter "
               "python::observe resize resize_as slice_inverse view_as_complex view_as_real",
               SeesStorage},
      OpRecord{"is_contiguous is_non_overlapping_and_dense is_strides_like_format stride "
               "sym_is_contiguous",
               SeesStrides},
      OpRecord{"einsum", Sharing::IfOneOperand},
      OpRecord{"gru lstm rrelu", Sharing::Never, RandomInTraining},
      OpRecord{"outer", Sharing::Never, RoundsOnce, Grows, Shapes{"m,n->mn"}},
      OpRecord{"repeat_interleave", Sharing::Never, RoundsOnce},
      OpRecord{"repeat_interleave.self_int", Role::Dim},
      OpRecord{"upsample_nearest1d upsample_nearest3d", Sharing::Never, Selects},
      OpRecord{"instance_norm", Sharing::Never, UpdatesStatistics},
      OpRecord{"adaptive_avg_pool1d adaptive_avg_pool3d adaptive_max_pool1d avg_pool1d bilinear "
               "cosine_similarity embedding_bag grid_sampler max_pool1d max_pool3d one_hot prelu "
               "upsample_bicubic2d upsample_linear1d upsample_trilinear3d",
               Sharing::Never},
      // These are no twins of their views, since they write.
      OpRecord{"_reshape_alias_copy.out as_strided_copy.out", SeesStorage, SeesStrides},
      OpRecord{"view_as_complex_copy.out view_as_real_copy.out", SeesStorage},
      OpRecord{"squeeze_copy.out squeeze_copy.dim_out squeeze_copy.dims_out", Squeezes},
      OpRecord{"set", Sharing::Unknown, SeesStorage},
      OpRecord{"_autocast_to_full_precision _autocast_to_reduced_precision _make_dual "
               "_nested_view_from_buffer _nested_view_from_jagged coalesce conj_physical "
               "dequantize lift pin_memory resolve_conj resolve_neg set_",
               Sharing::Unknown},
      OpRecord{"corrcoef cov", Squeezes},
      OpRecord{"histc", Steps},
      OpRecord{"_batch_norm_impl_index batch_norm_gather_stats batch_norm_gather_stats_with_counts "
               "batch_norm_update_stats cudnn_batch_norm miopen_batch_norm",
               UpdatesStatistics},
  };
  return kRecords;
}

}  // namespace reknit::engine::inferring
