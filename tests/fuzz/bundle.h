#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// A bundle is an archive without the offsets and CRCs that no mutation would keep true. Each entry
// is a line `@@@ NAME` and then its content. `OUTER!INNER` names an entry of a zip within the zip.

namespace reknit::fuzz {

std::string bundle_of_zip(std::string_view zip);
void write_bundle_as_zip(std::string_view bundle, const std::filesystem::path& path);

}  // namespace reknit::fuzz
