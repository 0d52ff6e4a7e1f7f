#include "cli/study_options.h"

#include "records/quantity.h"
#include "records/text.h"

namespace ktoll {

void StudyOptions::declare(CommandLine& line) {
  line.add("RECIPE", recipe_, "A recipe's name, or the path of your own .toml file");
  line.add("--ab", ab_, "Run the server under each of two settings, in alternating trials")
      .value_name("SETTING")
      .count(2);
  line.add("--with", with_, "Without --ab: run this boot's side under a setting")
      .value_name("SETTING");
  line.add("--case", cases_, "Only the cases whose name matches").value_name("RE");
  line.add("--set", overrides_, "Override one of the recipe's parameters")
      .value_name("NAME=VALUE")
      .repeated();
  line.add("--trials", trials_, "Timed trials for each case and side");
  line.add("--trial-time", trial_time_, "About how long one trial takes, such as 500ms")
      .value_name("TIME");
  line.add("--warm-up", warm_up_, "Untimed load after each start of a server").value_name("TIME");
  line.add("--trials-per-start", trials_per_start_,
           "Start the servers afresh this often; 0 is never");
  line.add("--no-profile", no_profile_, "Do not count the server's kernel events");
  line.add("--cpu-only", cpu_only_, "Skip trials that would give only throughput and latency");
  line.add("--attach", attach_, "Drive a server that you already run").value_name("HOST:PORT");
  line.add("--pid", pid_,
           "The attached server's process on this host, for its CPU time and events");
  line.add("--load", load_, "Allow the recipe to load its data into the attached server");
}

bool StudyOptions::any_given() const {
  return !recipe_.empty() || !ab_.empty() || with_ || !cases_.empty() || !overrides_.empty() ||
         trials_ || trial_time_ || warm_up_ || trials_per_start_ || no_profile_ || cpu_only_ ||
         attach_ || pid_ || load_;
}

void StudyOptions::adjust(TrialPlan& trials) const {
  trials.count = trials_.value_or(trials.count);
  trials.per_start = trials_per_start_.value_or(trials.per_start);
  if (trial_time_) trials.seconds = parse_duration_ns(*trial_time_) / 1e9;
  if (warm_up_) trials.warm_up_seconds = parse_duration_ns(*warm_up_) / 1e9;
  if (trials.count < 2) throw BadInput("--trials must be at least 2");
  if (trials.per_start < 0) throw BadInput("--trials-per-start must be 0 or more");
  if (trials.seconds < 0.01 || trials.seconds > 86400) {
    throw BadInput("--trial-time must be from 10ms to a day");
  }
}

std::optional<Attachment> StudyOptions::attachment() const {
  if (!attach_) {
    if (pid_ || load_) throw BadInput("--pid and --load are for a server named with --attach");
    return std::nullopt;
  }
  if (!ab_.empty() || with_) {
    throw BadInput(
        "a setting cannot be put on a server that already runs; leave out --ab and --with, and "
        "run the same study once in each boot");
  }
  if (pid_ && *pid_ < 1) throw BadInput("--pid must be a process's id");
  return Attachment{parse_address(*attach_), pid_, load_};
}

std::vector<ImposedSetting> StudyOptions::settings() const {
  if (ab_.empty()) return {ImposedSetting(parse_setting(with_.value_or("none")))};
  if (with_) throw BadInput("give --ab or --with, not both");
  const Setting a = parse_setting(ab_.at(0));
  const Setting b = parse_setting(ab_.at(1));
  const ImposedSetting first(a);
  return {first, name_of(a) == name_of(b) ? first : ImposedSetting(b)};
}

StudyPlan StudyOptions::plan(const SuiteOptions& suite) const {
  if (recipe_.empty()) {
    throw BadInput("name a recipe: a .toml file, or one of " + join(recipe_names(), ", "));
  }
  StudyPlan plan{.recipe = read_recipe(recipe_),
                 .attached = attachment(),
                 .cpus = chosen_cpus(suite),
                 .profile = !no_profile_,
                 .cpu_only = cpu_only_,
                 .anonymous = suite.anonymous};
  adjust(plan.recipe.trials);
  check_attachment(plan);
  plan.cases = cases_of(plan.recipe, overrides_, cases_);
  check_cases(plan);
  plan.settings = settings();
  return plan;
}

}  // namespace ktoll
