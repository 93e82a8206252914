#include "integrity/seal.h"

#include <algorithm>

#include "base/atomic_file.h"
#include "base/fail.h"
#include "base/paths.h"
#include "base/text.h"
#include "format/file_digest.h"
#include "integrity/digest_list.h"
#include "integrity/expectations.h"
#include "integrity/model_files.h"
#include "integrity/signature.h"
#include "pipeline/manifest.h"
#include "pipeline/pipeline_file.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;

/// A seal that contradicted the pipeline's own digests could never be verified.
void require_listed_digests(const Manifest& manifest, std::span<const FileDigest> files) {
  for (const Manifest::File& listed : manifest.files()) {
    const auto file = std::ranges::find(files, listed.name, &FileDigest::name);
    if (listed.sha256.empty() || file == files.end() || file->digest == listed.sha256) continue;
    fail(ErrorCode::Mismatch,
         "{} has the digest {}, but the pipeline lists {}; split the model again, or if you have "
         "changed that stage, correct its digest",
         quote(listed.name), file->digest, printable(listed.sha256));
  }
}

/// Any file can be verified, so one that is no model has no others.
std::vector<std::string> names_of_files(const fs::path& main) {
  std::vector<std::string> names;
  try {
    for (const NamedFile& file : files_of_model(main)) names.push_back(file.name);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::File) throw;
  }
  return names;
}

}  // namespace

SealReport write_seal(const fs::path& path, const std::optional<std::string>& private_key) {
  const fs::path main = main_file(path);
  const std::vector<NamedFile> files = files_of_model(main);
  SealReport report{.digest = "", .files = {}, .seal_file = seal_path_of(main)};
  for (const auto& [name, contents] : files) report.files.push_back({name, digest_of(contents)});
  if (names_pipeline(main))
    require_listed_digests(Manifest::parse(files.front().contents.view()), report.files);
  const std::string text = format_digest_list(report.files);
  report.digest = files.size() == 1 ? report.files.front().digest : digest_of(Bytes(text));

  AtomicFile seal(report.seal_file);
  seal.write(text);
  seal.finish();
  if (private_key) {
    report.signature_file = signature_path_of(report.seal_file);
    AtomicFile signature(report.signature_file);
    signature.write(ed25519::sign(text, *private_key));
    signature.commit();
  }
  seal.commit();
  return report;
}

IntegrityReport check_seal(const fs::path& path, const SealCheck& check) {
  const fs::path main = main_file(path);
  Expectations expected(main, check);
  IntegrityReport report{.files = {}, .is_signed = check.public_key.has_value(), .warnings = {}};
  std::vector<std::string> faults;
  for (const auto& [name, digests] : expected.digests()) {
    try {
      expected.open(name == name_beside(main, main) ? main : path_beside(main, name));
      report.files.push_back({name, std::ranges::max(digests, {}, &std::string::size)});
    } catch (const Error& error) {
      faults.emplace_back(error.what());
    }
  }
  if (!faults.empty()) throw Error(ErrorCode::Mismatch, join(faults, ". "));
  if (report.files.empty())
    fail(ErrorCode::File, "the pipeline lists no digests; write a seal with `kerf seal`");

  for (const std::string& name : names_of_files(main)) {
    if (expected.digests().contains(name)) continue;
    if (report.is_signed)
      fail(ErrorCode::Mismatch, "the signed seal does not cover {}; seal the model again",
           quote(name));
    report.warnings.push_back(
        fmt::format("no digest covers {}; `kerf seal` covers all of a model's files", quote(name)));
  }
  return report;
}

}  // namespace kerf
