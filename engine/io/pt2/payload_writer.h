#pragma once

#include <array>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "engine/io/pt2/archive.h"
#include "engine/io/pt2/module_plan.h"
#include "engine/io/pt2/names.h"
#include "engine/io/pt2/pickle_writer.h"
#include "engine/io/pt2/type_writer.h"
#include "engine/io/zip/writer.h"
#include "engine/support/json_writer.h"

namespace reknit::engine::pt2 {

/// Decides where each tensor of a program's state goes, in its module and in the archive.
class PayloadWriter {
 public:
  /// Throws Error if a tensor has no data.
  PayloadWriter(const Program& program, const Archive& archive, const ModulePlan& modules);

  const Paths& paths() const { return paths_; }
  const std::string& path_of(ValueId input) const { return tensors_.at(input).path; }

  /// Writes the payloads and the two configs.
  void write(zip::Writer& zip) const;
  /// Writes the two pickles of the flat layout instead, for an archive that was read from such.
  void write_pickles(zip::Writer& zip) const;

 private:
  struct Tensor {
    const State* state = nullptr;
    const ConfigItem* item = nullptr;  // Null if it is new.
    std::string path;
  };

  /// The loader gives all tensors of a payload the dtype and the device of the first.
  using PayloadKey = std::tuple<const Blob*, DType, std::string>;
  static PayloadKey key_of(const Blob& blob, const Type& type) {
    return {&blob, type.dtype, name_of(type.device)};
  }

  struct Content {
    JsonWriter config;
    std::span<const std::string_view> config_json;
    std::vector<std::pair<std::string_view, const Blob*>> payloads;
    TextSet included;  // Or passing through with another program.
    TextSet old_names;
    std::map<PayloadKey, std::string> names;
    std::size_t counter = 0;
  };

  void assign_paths(const std::vector<ValueId>& inputs, const ModulePlan& modules);
  void plan_folder(std::size_t folder, const std::vector<ValueId>& inputs);
  void plan_tensor(std::size_t folder, ValueId input);
  void describe(std::size_t folder, const ConfigItem& item, bool is_parameter, Device device);
  const Blob& padded(const Blob& byte);
  void pass_through(std::size_t folder, const ConfigItem& item, bool is_parameter, Device device);
  std::string_view payload_name(std::size_t folder, const PayloadKey& key);
  void include(std::size_t folder, std::string_view name, const Blob& blob);

  const Program* program_;
  const Archive* archive_;
  TypeWriter types_;
  Paths paths_;
  std::unordered_map<ValueId, Tensor> tensors_;
  std::array<Content, kFolders.size()> contents_;
  std::vector<std::unique_ptr<Blob>> padded_;
};

}  // namespace reknit::engine::pt2
