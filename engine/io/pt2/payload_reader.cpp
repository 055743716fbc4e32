#include <algorithm>

#include <fmt/format.h>

#include "engine/io/pt2/pickle.h"
#include "engine/io/pt2/readers.h"
#include "engine/io/pt2/text_map.h"
#include "engine/io/pt2/type_reader.h"

namespace reknit::engine::pt2 {
namespace {

static_assert(zip::Reader::kPadding >= JsonDocument::kPadding);

/// How far into its storage a tensor reaches, in bytes; absent if its numbers make no sense.
std::optional<std::uint64_t> reach_of(const Type& type) {
  if (!type.is_static() || type.offset.value() < 0) return std::nullopt;
  if (std::ranges::count(type.sizes, Size(0)) > 0) return 0;
  try {
    Size last = type.offset;
    for (std::size_t i = 0; i < type.rank(); ++i) {
      if (type.strides[i].value() < 0) return std::nullopt;
      last += (type.sizes[i] - 1) * type.strides[i];
    }
    return ((last + 1) * element_size(type.dtype)).value();
  } catch (const SizeError&) {
    return std::nullopt;
  }
}

class FolderReader {
 public:
  FolderReader(std::size_t folder, Archive& archive)
      : folder_(&kFolders[folder]),
        config_(&archive.configs[folder]),
        archive_(&archive),
        zip_(&archive.source->zips.front()) {}

  void read_config(const zip::Entry& entry) {
    TypeReader types(archive_->types, *archive_);
    const JsonDocument document = parse(entry);
    config_->rest = document.root().members_except("config");
    for (const Json json : document.root()["config"].members()) {
      if (!config_->items.emplace(json.key(), read_item(json, types)).second) {
        json.fail("it is listed twice");
      }
    }
    const TextSet shared = payloads_of_other_programs();
    for (const auto& [payload, place] : payloads_) {
      if (!shared.contains(payload)) archive_->others.erase(place);
    }
  }

  void read_pickle(const zip::Entry& entry) {
    if (entry.size == 0) return;
    Source& source = *archive_->source;
    // The entries inside have CRCs of their own, so the weights need not be read for this one.
    const zip::Reader& inner = source.zips.emplace_back(
        entry.deflated ? source.read(*zip_, entry, zip::Content::Tensors) : entry.data,
        place_of(entry));
    const auto pickle = std::ranges::find_if(
        inner.entries(), [](const zip::Entry& each) { return each.name.ends_with("/data.pkl"); });
    if (pickle == inner.entries().end()) zip_->fail(entry, "it holds no `data.pkl`");
    const std::string_view root = pickle->name.substr(0, pickle->name.rfind('/'));

    for (const PickledTensor& tensor :
         read_pickled_tensors(source.read(inner, *pickle), place_of(entry))) {
      const zip::Entry* data = inner.find(fmt::format("{}/data/{}", root, tensor.storage));
      if (data == nullptr) {
        zip_->fail(entry, fmt::format("the data of `{}` is missing", tensor.name));
      }
      const std::vector<Size> sizes(tensor.sizes.begin(), tensor.sizes.end());
      const std::vector<Size> strides(tensor.strides.begin(), tensor.strides.end());
      const Type* type = archive_->types.intern({.dtype = tensor.dtype,
                                                 .requires_grad = tensor.requires_grad,
                                                 .device = tensor.device,
                                                 .sizes = sizes,
                                                 .strides = strides,
                                                 .offset = tensor.offset});
      require_room(inner, *data, tensor.name, *type);
      config_->items[tensor.name] = {.blob = blob_of(inner, *data), .stored = type};
    }
  }

 private:
  std::string place_of(const zip::Entry& entry) const {
    return fmt::format("{}: {}", zip_->name(), entry.name);
  }

  JsonDocument parse(const zip::Entry& entry) const {
    return {archive_->source->read(*zip_, entry), place_of(entry), archive_->text};
  }

  ConfigItem read_item(Json json, TypeReader& types) {
    const Json payload = json["path_name"];
    ConfigItem item = {
        .payload = payload.text(),
        .json = json.raw(),
        .rest = json.members_except("path_name", "is_param", "use_pickle", "tensor_meta")};
    const zip::Entry* entry = find_payload(payload);
    item.blob = blob_of(*zip_, *entry);
    if (json["use_pickle"].boolean()) return item;

    const auto [type, rest] = types.tensor(json["tensor_meta"]);
    item.meta_rest = rest;
    const bool has_no_data = entry->size == 0 && reach_of(*type) != 0U;
    if (has_no_data || type->layout != Layout::Strided || element_size(type->dtype) == 0) {
      return item;
    }
    require_room(*zip_, *entry, json.key(), *type);
    item.stored = type;
    return item;
  }

  const zip::Entry* find_payload(Json name) {
    const std::string path = folder_->path(name.text());
    const auto place = archive_->others.find(path);
    if (place == archive_->others.end()) {
      if (zip_->find(archive_->root + path) != nullptr) name.fail("that is no payload");
      name.fail(fmt::format("`{}{}` is missing", archive_->root, path));
    }
    payloads_.try_emplace(name.text(), place);
    return place->second;
  }

  static void require_room(const zip::Reader& zip, const zip::Entry& entry, std::string_view name,
                           const Type& type) {
    const std::optional<std::uint64_t> reach = reach_of(type);
    if (!reach) zip.fail(entry, fmt::format("`{}` has impossible sizes or strides", name));
    if (*reach <= entry.size) return;
    zip.fail(entry, fmt::format("it is too short: `{}`, {}, needs {} bytes, and there are {}", name,
                                describe(type), *reach, entry.size));
  }

  std::shared_ptr<const Blob> blob_of(const zip::Reader& zip, const zip::Entry& entry) {
    std::shared_ptr<const Blob>& blob = blobs_[&entry];
    if (!blob) blob = std::make_shared<EntryBlob>(archive_->source, zip, entry);
    return blob;
  }

  TextSet payloads_of_other_programs() const {
    TextSet payloads;
    const std::string prefix = folder_->path("");
    const std::string suffix = folder_->config_suffix();
    for (const auto& [name, entry] : archive_->others) {
      if (!name.starts_with(prefix) || !name.ends_with(suffix)) continue;
      const JsonDocument document = parse(*entry);
      for (const Json item : document.root()["config"].members()) {
        payloads.insert(item["path_name"].text());
      }
    }
    return payloads;
  }

  const Folder* folder_;
  Config* config_;
  Archive* archive_;
  const zip::Reader* zip_;
  TextMap<decltype(Archive::others)::const_iterator> payloads_;  // Those that the config names.
  FlatMap<const zip::Entry*, std::shared_ptr<const Blob>> blobs_;
};

}  // namespace

void read_payloads(const Parts& parts, Archive& archive) {
  bool pickled = false;
  for (std::size_t folder = 0; folder < kFolders.size(); ++folder) {
    // PyTorch too prefers a pickle.
    if (const auto [config, pickle] = parts.payloads[folder]; pickle != nullptr) {
      FolderReader(folder, archive).read_pickle(*pickle);
      pickled = true;
    } else if (config != nullptr) {
      FolderReader(folder, archive).read_config(*config);
    }
  }
  if (pickled && !archive.executorch.has_exir_schema) {
    archive.notes.emplace_back(
        "The input has the layout of torch 2.7 or 2.8; an archive written from it has the current "
        "one, which needs torch 2.9 or later.");
  }
}

}  // namespace reknit::engine::pt2
