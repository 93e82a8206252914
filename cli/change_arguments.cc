#include "change_arguments.h"

#include <iostream>

namespace kerf::cli {

void ChangeArguments::declare(Arguments& arguments, const std::string& source,
                              const std::string& help) {
  arguments.text(source, "PATH", source_, help);
  arguments.text("-o,--output", "OUT", output_, "The file to write");
  arguments.flag("--dry-run", is_dry_run_, "Report, but write nothing");
  arguments.flag("--json", json_, "Print JSON");
  secret_.declare(arguments);
}

void ChangeArguments::require_output() const {
  if (output_.empty() && !is_dry_run_) fail_on_usage("say where the result goes, with -o OUT");
}

Model ChangeArguments::load() const {
  require_output();
  return Model::load(source_, secret_.resolve());
}

Pipeline ChangeArguments::open() const {
  require_output();
  return Pipeline::open(source_, {.trust = secret_.resolve()});
}

bool ChangeArguments::replaces_source() const {
  std::error_code absent;
  return std::filesystem::equivalent(source_, output_, absent);
}

void ChangeArguments::deliver(const Model& model, const std::string& report) const {
  if (!is_dry_run_) {
    const ProgressBar bar("Writing");
    model.save(output_);
  }
  std::cout << report;
  if (!json_ && !is_dry_run_) std::cout << "Wrote " << printable(output_) << '\n';
}

}  // namespace kerf::cli
