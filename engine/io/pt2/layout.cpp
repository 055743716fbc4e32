#include "engine/io/pt2/layout.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "reknit/error.h"

namespace reknit::engine::pt2 {
namespace {

[[noreturn]] void refuse(const zip::Reader& zip, std::string_view cause) {
  throw Error(fmt::format("{}: {}", zip.name(), cause));
}

/// Removes an entry from those that pass through.
const zip::Entry* claim(Archive& archive, const std::string& name) {
  const auto node = archive.others.extract(name);
  return node.empty() ? nullptr : node.mapped();
}

bool holds_folder(const Archive& archive, std::string_view folder) {
  const auto next = archive.others.lower_bound(folder);
  return next != archive.others.end() && next->first.starts_with(folder);
}

/// The layout of torch 2.7 and of `executorch.exir.save`.
Parts find_flat_parts(const zip::Reader& zip, const zip::Entry& model, Archive& archive) {
  constexpr std::string_view kExtra = "extra_files/";
  archive.sample_inputs = zip.find(kFlatSamples);
  for (const zip::Entry& entry : zip.entries()) {
    const std::string_view name = entry.name;
    if (name.starts_with(kExtra)) {
      archive.others[fmt::format("extra/{}", name.substr(kExtra.size()))] = &entry;
    } else if (name != "version" && !name.starts_with("serialized_")) {
      archive.others[fmt::format("other/{}", name)] = &entry;
    }
  }
  return {&model, {{{.pickle = zip.find(kFlatPickles[0])}, {.pickle = zip.find(kFlatPickles[1])}}}};
}

void find_root(const zip::Reader& zip, Archive& archive) {
  const auto marker = std::ranges::find_if(zip.entries(), [](const zip::Entry& entry) {
    const std::string_view name = entry.name.substr(entry.name.find('/') + 1);
    return name != entry.name && (name == "archive_format" || name == "data.pkl");
  });
  if (marker == zip.entries().end()) {
    refuse(zip, "this zip was not written by torch.export.save: it has no `*/archive_format`");
  }
  archive.root = marker->name.substr(0, marker->name.find('/') + 1);
  for (const zip::Entry& entry : zip.entries()) {
    if (!entry.name.starts_with(archive.root)) {
      zip.fail(entry, fmt::format("it lies outside the root folder `{}`", archive.root));
    }
    archive.others.emplace(entry.name.substr(archive.root.size()), &entry);
  }
}

void require_exported_program(const zip::Reader& zip, Archive& archive) {
  if (!archive.others.contains("archive_format")) {
    refuse(zip,
           fmt::format("this is {}, not an exported program; load it in PyTorch, then save "
                       "the model with torch.export.save(torch.export.export(model, args), path)",
                       holds_folder(archive, "code/") ? "a TorchScript module"
                                                      : "a torch.save checkpoint"));
  }
  for (const auto& [name, known] : kFixedEntries) {
    const zip::Entry* entry = claim(archive, std::string(name));
    if (!name.starts_with("archive_")) continue;
    if (entry == nullptr) refuse(zip, fmt::format("`{}{}` is missing", archive.root, name));
    if (archive.source->read(zip, *entry) != known) {
      zip.fail(*entry, fmt::format("only `{}` is supported", known));
    }
  }
  for (const auto& [folder, compiler] : {std::pair("data/aotinductor/", "AOTInductor"),
                                         std::pair("data/executorch/", "ExecuTorch")}) {
    if (!holds_folder(archive, folder)) continue;
    refuse(zip, fmt::format("it holds code compiled by {}, which a rewrite would not change; "
                            "rewrite the archive of torch.export.save, then compile the result",
                            compiler));
  }
}

/// Takes the program that `torch.export.load` returns, or else the only one.
void choose_model(const zip::Reader& zip, Archive& archive) {
  constexpr std::string_view kPrefix = "models/";
  constexpr std::string_view kSuffix = ".json";
  std::vector<std::string> names;
  for (const auto& [name, entry] : archive.others) {
    if (!name.starts_with(kPrefix) || !name.ends_with(kSuffix)) continue;
    names.push_back(name.substr(kPrefix.size(), name.size() - kPrefix.size() - kSuffix.size()));
  }
  if (names.empty()) refuse(zip, "it holds no program: `models/model.json` is missing");
  if (names.size() == 1) {
    archive.model = names.front();
    return;
  }
  if (std::erase(names, archive.model) == 0) {
    refuse(zip, fmt::format("it holds {} programs, and none is called `model`; save the one to "
                            "rewrite with torch.export.save",
                            names.size()));
  }
  for (const std::string& name : names) {
    archive.notes.push_back(fmt::format("The program `{}` passes through unchanged.", name));
  }
}

}  // namespace

Parts find_parts(const zip::Reader& zip, Archive& archive) {
  if (const zip::Entry* model = zip.find(kFlatModel)) {
    return find_flat_parts(zip, *model, archive);
  }
  find_root(zip, archive);
  require_exported_program(zip, archive);
  choose_model(zip, archive);

  Parts parts = {.model = claim(archive, fmt::format("models/{}.json", archive.model))};
  archive.sample_inputs = claim(archive, fmt::format("data/sample_inputs/{}.pt", archive.model));
  for (std::size_t i = 0; i < kFolders.size(); ++i) {
    const std::string config = kFolders[i].config_path(archive.model);
    parts.payloads[i] = {claim(archive, config),
                         claim(archive, kFolders[i].path(archive.model + ".pt"))};
    if (parts.payloads[i].config == nullptr && parts.payloads[i].pickle == nullptr) {
      refuse(zip, fmt::format("`{}{}` is missing", archive.root, config));
    }
  }
  return parts;
}

}  // namespace reknit::engine::pt2
