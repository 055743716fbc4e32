#include "engine/io/pt2/archive.h"

#include <algorithm>
#include <typeinfo>

#include <fmt/format.h>

#include "engine/io/pt2/module_plan.h"
#include "engine/io/pt2/pt2.h"

namespace reknit::engine {
namespace pt2 {

std::span<const std::byte> EntryBlob::bytes() const {
  const std::scoped_lock lock(mutex_);
  if (content_.empty()) {
    file().require_unchanged();
    content_ = zip_->read(*entry_, inflated_, zip::Content::Tensors);
  }
  return std::as_bytes(std::span(content_));
}

std::string Folder::path(std::string_view file) const {
  constexpr std::string_view kData = "data/";
  std::string whole;
  whole.reserve(kData.size() + name.size() + 1 + file.size());
  whole.append(kData).append(name).append("/").append(file);
  return whole;
}

std::string Folder::config_suffix() const { return fmt::format("_{}_config.json", name); }

std::string Folder::config_path(std::string_view model) const {
  return path(model) + config_suffix();
}

const ArchiveContainer* container_of(const Program& program) {
  // This is asked for every node, and `dynamic_cast` takes ten times as long.
  const Container* container = program.container.get();
  const bool is_archive = container != nullptr && typeid(*container) == typeid(ArchiveContainer);
  return is_archive ? static_cast<const ArchiveContainer*>(container) : nullptr;
}

const Origin& origin_in(const Program& program, OriginId origin) {
  static constexpr Origin kNone;
  const ArchiveContainer* container = origin ? container_of(program) : nullptr;
  return container != nullptr ? container->archive->origins[origin] : kNone;
}

}  // namespace pt2

bool is_from_archive(const Program& program) { return pt2::container_of(program) != nullptr; }

void forget_call_signature(Program& program) {
  if (const pt2::ArchiveContainer* container = pt2::container_of(program)) {
    program.container = std::make_shared<pt2::ArchiveContainer>(container->archive, false);
  }
}

std::vector<std::string> archive_notes(const Program& program) {
  const pt2::ArchiveContainer* container = pt2::container_of(program);
  if (container == nullptr) return {};
  const pt2::Archive& archive = *container->archive;
  std::vector<std::string> notes = archive.notes;
  if (archive.executorch.has_exir_schema && !program.tags.empty()) {
    notes.emplace_back(
        "The program has tags, which executorch.exir.load does not read; its file holds only those "
        "that all results of a call share.");
  }
  if (std::ranges::none_of(archive.module_calls, &pt2::ModuleCall::is_preserved)) return notes;
  for (const std::string_view module : pt2::plan_modules(program, archive).lost) {
    notes.push_back(fmt::format(
        "The call signature of `{}` is no longer preserved: a rewrite crossed that boundary.",
        module));
  }
  return notes;
}

}  // namespace reknit::engine
