#include "report/chrome_trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/atomic_file.h"
#include "base/process.h"

namespace kerf {
namespace {

using Json = nlohmann::ordered_json;

double microseconds(Trace::Clock::duration duration) {
  return std::chrono::duration<double, std::micro>(duration).count();
}

Json details_of(const TraceLabel& label) {
  Json details = Json::object();
  for (const auto& [key, detail] : label.details)
    details[std::string(key)] = std::visit([](const auto& value) { return Json(value); }, detail);
  return details;
}

/// One event a line, so that the whole is never in memory. Each has every key, as ONNX Runtime's
/// do, for the sake of the scripts that read those.
class EventWriter {
 public:
  explicit EventWriter(const std::filesystem::path& path) : file_(path) {}

  void write(std::string_view phase, std::string_view category, std::string_view name, int thread,
             double start, double duration, const Json& arguments) {
    file_.write(fmt::format(
        R"({}{{"cat":"{}","name":{},"ph":"{}","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{}}})",
        file_.size() == 0 ? "[\n" : ",\n", category, dump(name), phase, process_, thread, start,
        duration, dump(arguments)));
  }

  void finish() {
    file_.write("\n]\n");
    file_.commit();
  }

 private:
  static std::string dump(const Json& json) {
    return json.dump(-1, ' ', true, Json::error_handler_t::replace);
  }

  AtomicFile file_;
  int64_t process_ = process_id();
};

void name_threads(std::span<const Trace::Event> events, EventWriter& writer) {
  std::map<int, bool> calls_kerf;
  for (const Trace::Event& event : events) {
    if (event.thread != 0) calls_kerf[event.thread] |= event.label->category == "Session";
  }
  writer.write("M", "Metadata", "process_name", 0, 0, 0, {{"name", "kerf"}});
  for (const auto& [thread, is_caller] : calls_kerf) {
    writer.write("M", "Metadata", "thread_name", thread, 0, 0,
                 {{"name", is_caller ? "caller thread" : "worker thread"}});
  }
}

Json totals_of(const Trace& trace) {
  const Trace::ThreadTotals totals = trace.thread_totals();
  Json json = {{"dropped_events", trace.dropped_events()}};
  if (!totals.busy.empty()) json["run_us"] = microseconds(totals.elapsed);
  for (const Trace::Clock::duration time : totals.busy)
    json["thread_busy_us"].push_back(microseconds(time));
  return json;
}

}  // namespace

void write_chrome_trace(const Trace& trace, const std::filesystem::path& path) {
  std::vector<Trace::Event> events = trace.events();
  std::ranges::stable_sort(events, {}, &Trace::Event::start);
  EventWriter writer(path);
  name_threads(events, writer);
  double end = 0;
  for (const Trace::Event& event : events) {
    const TraceLabel& label = *event.label;
    const double start = microseconds(event.start - trace.start());
    if (event.thread == 0) {
      writer.write("C", label.category, label.name, 0, start, 0, {{"bytes", event.amount}});
      continue;
    }
    const double duration = microseconds(std::chrono::nanoseconds(event.amount));
    writer.write("X", label.category, label.name, event.thread, start, duration, details_of(label));
    end = std::max(end, start + duration);
  }
  writer.write("i", "Summary", "totals", 0, end, 0, totals_of(trace));
  writer.finish();
}

}  // namespace kerf
