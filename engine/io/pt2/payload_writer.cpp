#include "engine/io/pt2/payload_writer.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/io/pt2/json.h"
#include "reknit/error.h"

namespace reknit::engine::pt2 {
namespace {

/// The config's item for a tensor that reknit cannot read, on another device.
void write_moved(JsonWriter& out, std::string_view item, Device device) {
  Arena text;
  const JsonDocument document = JsonDocument::of_copy(item, "config", text);
  out.begin_object().raw(document.root().members_except("tensor_meta")).key("tensor_meta");
  if (const std::optional<Json> meta = document.root().find("tensor_meta")) {
    write_device(out.begin_object().raw(meta->members_except("device")).key("device"), device);
    out.end_object();
  } else {
    out.null();
  }
  out.end_object();
}

/// For an item that no input reads, so that no signature says what it is.
bool looks_like_parameter(std::size_t folder, const ConfigItem& item) {
  return folder == folder_of(State::Kind::Parameter) && item.stored != nullptr &&
         item.stored->requires_grad;
}

}  // namespace

PayloadWriter::PayloadWriter(const Program& program, const Archive& archive,
                             const ModulePlan& modules)
    : program_(&program), archive_(&archive), types_(archive) {
  std::vector<ValueId> inputs = program.graph.block(Graph::kMain).inputs;
  std::erase_if(inputs, [&](ValueId input) { return program.state_of(input) == nullptr; });
  assign_paths(inputs, modules);
  for (std::size_t folder = 0; folder < kFolders.size(); ++folder) plan_folder(folder, inputs);
}

/// Tensors that were read keep their paths, and the others make way.
void PayloadWriter::assign_paths(const std::vector<ValueId>& inputs, const ModulePlan& modules) {
  for (const ModuleCall& call : archive_->module_calls) paths_.add_module(call.path);
  for (const Config& config : archive_->configs) {
    for (const auto& [path, item] : config.items) {
      if (!item.is_state) paths_.add_tensor(path);
    }
  }

  std::vector<ValueId> oldest_first = inputs;
  std::ranges::sort(oldest_first);
  FlatSet<const ConfigItem*> claimed;
  tensors_.reserve(inputs.size());
  for (const ValueId input : oldest_first) {
    const State& state = *program_->state_of(input);
    Tensor& tensor = tensors_[input] = {.state = &state};
    const auto& items = archive_->configs[folder_of(state.kind)].items;
    const auto found = items.find(state.path);
    if (found == items.end() || !found->second.is_state) continue;
    if (!claimed.insert(&found->second).second) continue;
    tensor.item = &found->second;
    tensor.path = state.path;
    paths_.add_tensor(state.path);
  }
  for (const ValueId input : inputs) {
    Tensor& tensor = tensors_[input];
    if (tensor.item != nullptr) continue;
    const std::string& wish = tensor.state->path;
    const auto home = modules.homes.find(input);
    tensor.path = paths_.add_new_tensor(home == modules.homes.end() ? "" : home->second + '.',
                                        wish.empty() ? program_->graph.name(input) : wish);
  }
}

void PayloadWriter::plan_folder(std::size_t folder, const std::vector<ValueId>& inputs) {
  const Config& config = archive_->configs[folder];
  Content& content = contents_[folder];
  const std::string prefix = kFolders[folder].path("");
  for (const auto& [path, entry] : archive_->others) {
    if (path.starts_with(prefix))
      content.included.insert(std::string_view(path).substr(prefix.size()));
  }
  content.old_names = content.included;
  content.old_names.reserve(config.items.size());
  content.included.reserve(config.items.size());
  for (const auto& [path, item] : config.items) {
    if (item.payload.empty()) continue;
    content.old_names.insert(item.payload);
    if (item.stored != nullptr)
      content.names.try_emplace(key_of(*item.blob, *item.stored), item.payload);
  }

  content.config.begin("config").begin_object();
  for (const ValueId input : inputs) {
    if (folder_of(program_->state_of(input)->kind) == folder) plan_tensor(folder, input);
  }
  for (const auto& [path, item] : config.items) {
    if (item.is_state) continue;
    content.config.escaped_key(path);
    pass_through(folder, item, looks_like_parameter(folder, item), item.graph_device);
  }
  content.config_json = content.config.end_object().raw(config.rest).end_object().finish();
}

void PayloadWriter::plan_tensor(std::size_t folder, ValueId input) {
  const auto& [state, item, path] = tensors_[input];
  const Device device = program_->graph.type(input).device;
  const bool is_parameter = state->kind == State::Kind::Parameter;
  contents_[folder].config.escaped_key(path);
  if (state->blob && state->stored != nullptr) {
    ConfigItem current =
        item != nullptr ? *item : ConfigItem{.graph_device = state->stored->device};
    current.blob = state->blob;
    current.stored = state->stored;
    describe(folder, current, is_parameter, device);
  } else if (item != nullptr && item->blob == state->blob) {
    pass_through(folder, *item, is_parameter, device);
  } else {
    throw Error(fmt::format("an archive needs the data of `{}`, and the program has none", path));
  }
}

/// Writes the item of a tensor whose input in the graph is now on `device`.
void PayloadWriter::describe(std::size_t folder, const ConfigItem& item, bool is_parameter,
                             Device device) {
  Type type = *item.stored;
  if (device != item.graph_device) type.device = device;
  const std::string_view name = payload_name(folder, key_of(*item.blob, type));
  const bool reaches_cpu = type.device.is_cpu() && !item.graph_device.is_cpu();
  include(folder, name, reaches_cpu && item.blob->size() == 1 ? padded(*item.blob) : *item.blob);
  JsonWriter& out = contents_[folder].config;
  out.begin("path_name").text(name).key("is_param").boolean(is_parameter);
  out.key("use_pickle").boolean(false).key("tensor_meta");
  if (type.device == item.stored->device && item.meta_rest.empty()) {
    out.raw(types_(*item.stored));
  } else {
    types_.write_tensor(out, type, item.meta_rest);
  }
  out.raw(item.rest).end_object();
}

/// torch 2.11 lays a CPU tensor over the `bytes` that it has read. Python has one such object for
/// each single byte, so setting a flag would change that byte for the whole process.
const Blob& PayloadWriter::padded(const Blob& byte) {
  return *padded_.emplace_back(
      std::make_unique<OwnedBlob>(std::vector{byte.bytes().front(), std::byte{0}}));
}

/// Writes an item as it was read. One that comes from a pickle has no JSON yet.
void PayloadWriter::pass_through(std::size_t folder, const ConfigItem& item, bool is_parameter,
                                 Device device) {
  if (item.json.empty()) {
    describe(folder, item, is_parameter, device);
    return;
  }
  include(folder, item.payload, *item.blob);
  JsonWriter& out = contents_[folder].config;
  if (device == item.graph_device) {
    out.raw(item.json);
  } else {
    write_moved(out, item.json, device);
  }
}

std::string_view PayloadWriter::payload_name(std::size_t folder, const PayloadKey& key) {
  Content& content = contents_[folder];
  std::string& name = content.names[key];
  while (name.empty()) {
    std::string next =
        std::string(kFolders[folder].payload_prefix) + std::to_string(content.counter++);
    if (!content.old_names.contains(next)) name = std::move(next);
  }
  return name;
}

void PayloadWriter::include(std::size_t folder, std::string_view name, const Blob& blob) {
  Content& content = contents_[folder];
  if (content.included.insert(name).second) content.payloads.emplace_back(name, &blob);
}

void PayloadWriter::write(zip::Writer& zip) const {
  for (std::size_t folder = 0; folder < kFolders.size(); ++folder) {
    const std::string prefix = archive_->root + kFolders[folder].path("");
    std::string entry;
    for (const auto& [name, blob] : contents_[folder].payloads) {
      entry.assign(prefix).append(name);
      if (const auto* untouched = dynamic_cast<const EntryBlob*>(blob)) {
        zip.copy(entry, untouched->entry(), untouched->file());
      } else {
        zip.add(entry, {reinterpret_cast<const char*>(blob->bytes().data()), blob->size()});
      }
    }
    zip.add(archive_->root + kFolders[folder].config_path(archive_->model),
            contents_[folder].config_json);
  }
}

void PayloadWriter::write_pickles(zip::Writer& zip) const {
  std::array<std::vector<StoredTensor>, kFolders.size()> folders;
  for (const ValueId input : program_->graph.block(Graph::kMain).inputs) {
    if (!tensors_.contains(input)) continue;
    const auto& [state, item, path] = tensors_.at(input);
    // Planning has made sure that one of the two is there.
    Type type = state->stored != nullptr ? *state->stored : *item->stored;
    const Device device = program_->graph.type(input).device;
    if (item == nullptr || device != item->graph_device) type.device = device;
    folders[folder_of(state->kind)].push_back(
        {path, state->blob.get(), type, state->kind == State::Kind::Parameter});
  }
  for (std::size_t folder = 0; folder < kFolders.size(); ++folder) {
    for (const auto& [path, item] : archive_->configs[folder].items) {
      if (item.is_state) continue;
      folders[folder].push_back(
          {path, item.blob.get(), *item.stored, looks_like_parameter(folder, item)});
    }
    write_pickled_tensors(zip, kFlatPickles[folder], folders[folder]);
  }
}

}  // namespace reknit::engine::pt2
