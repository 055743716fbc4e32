#include "engine/passes/fold/settings.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fnmatch.h>

#include "reknit/error.h"

namespace reknit::engine {
namespace {

std::int64_t byte_setting(const PassSettings& settings, std::string_view name) {
  const Datum& value = settings.find(name)->second;
  if (value.is(Datum::Kind::Int) && value.as_int() >= 0) return value.as_int();
  throw Error(
      fmt::format("the option {} must be a number of bytes, not `{}`", name, to_string(value)));
}

Processor processor_for(FoldDevice device) {
  if (device == FoldDevice::Auto) return Processor::Auto;
  return device == FoldDevice::Cpu ? Processor::Cpu : Processor::Cuda;
}

}  // namespace

std::vector<PassInfo::Option> FoldSettings::declared() {
  static const std::array kQuantization = {Datum::string("*quantize_*"),
                                           Datum::string("dequantize")};
  return {
      {"small_bytes",
       "A result up to this size is always stored; None means 16 KiB, or 0.1% of the weights if "
       "that is more.",
       Datum::none()},
      {"memory_bytes", "The limit for the intermediate results that are alive together.",
       Datum::integer(std::int64_t{4} << 30)},
      {"skip", "Ops that never fold, by name or by glob.", Datum::list(kQuantization)},
      {"transposes", "Whether the transpose of a weight folds.", Datum::boolean(true)},
  };
}

FoldSettings::FoldSettings(const PassSettings& settings, const Options& options)
    : transposes_(settings.at("fold.transposes").as_bool()),
      evaluator_{
          .processor = processor_for(options.device),
          .memory_limit = static_cast<std::size_t>(byte_setting(settings, "fold.memory_bytes"))} {
  if (!settings.at("fold.small_bytes").is_none())
    small_bytes_ = byte_setting(settings, "fold.small_bytes");
  for (const Datum& glob : settings.at("fold.skip").items()) {
    if (!glob.is(Datum::Kind::String))
      throw Error(fmt::format("the option fold.skip must list names, not `{}`", to_string(glob)));
    skip_.emplace_back(glob.text());
  }
}

bool FoldSettings::skips(const Op& op) const {
  if (op.id >= skipped_.size()) skipped_.resize(op.id + 1);
  std::optional<bool>& skipped = skipped_[op.id];
  if (skipped) return *skipped;
  const std::array names = {op.base, op.base + "." + op.overload, op.space + "." + op.base,
                            op.name(), op.target};
  skipped = std::ranges::any_of(skip_, [&](const std::string& glob) {
    return std::ranges::any_of(names, [&](const std::string& name) {
      return fnmatch(glob.c_str(), name.c_str(), 0) == 0;
    });
  });
  return *skipped;
}

bool FoldSettings::leaves_last(const Op& op) const {
  return !transposes_ && op.is(Trait::Permutes);
}

std::int64_t FoldSettings::small_bytes(const Program& program, Constants& constants) const {
  if (small_bytes_) return *small_bytes_;
  std::size_t total = 0;
  for (const auto& [input, state] : program.signature.state) {
    if (state.blob && constants.holders(input).front() == input) total += state.blob->size();
  }
  return std::max<std::int64_t>(16 << 10, static_cast<std::int64_t>(total / 1000));
}

}  // namespace reknit::engine
