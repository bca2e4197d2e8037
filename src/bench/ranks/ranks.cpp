#include "bench/ranks/ranks.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "bench/ranks/lifelines.hpp"
#include "util/clock.hpp"
#include "util/host.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

std::string packed(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace

bool is_shared(const std::exception& error) {
  return dynamic_cast<const SharedFailure*>(&error) != nullptr ||
         dynamic_cast<const SharedBadInput*>(&error) != nullptr;
}

Ranks::Ranks(Launch launch, std::unique_ptr<SharedStore> store, double timeout_s)
    : launch_(std::move(launch)),
      store_(std::move(store)),
      watchdog_(std::make_unique<Watchdog>(launch_, store_->another_connection(), timeout_s)),
      timeout_s_(timeout_s) {}

std::vector<std::string> Ranks::keys_of_all(const std::string& prefix) const {
  std::vector<std::string> keys(count());
  for (int64_t other = 0; other < count(); ++other) keys[other] = fmt::format("{}/{}", prefix, other);
  return keys;
}

void Ranks::await(const std::vector<std::string>& keys) const {
  const double started_s = monotonic_seconds();
  while (!store_->has_all(keys)) {
    if (has_failed()) throw RunFailed(*watchdog_->failure());
    sleep_seconds(std::clamp((monotonic_seconds() - started_s) / 8, 1e-4, watchdog_->beat_interval_s()));
  }
}

void Ranks::tie_lifelines() {
  // torchrun gives the other ranks 30 s, and its address need not be rank 0's.
  if (launch_.launcher_serves) return;
  Listener listener{};
  const uint16_t port = on_first([&] {
    listener = listen_for_ranks(launch_, 0);
    return listener.port;
  });
  std::thread([this, listener, port, hosts = exchange(host_name())] {
    if (!is_first()) return hold_lifeline(launch_, port);
    const int64_t lost = await_closed_lifeline(listener, count());
    watchdog_->report_death(lost, hosts[lost]);
  }).detach();
}

// Rank 0 collects the values and posts them as one, which keeps the requests linear in the number of ranks.
std::vector<Json> Ranks::exchange(const Json& value) {
  if (!store_) return {value};
  const auto guard = waiting();
  count_meeting();
  const std::string round = fmt::format("round/{}", ++round_);
  try {
    store_->set(fmt::format("{}/{}", round, rank()), packed(value));
    if (is_first()) {
      const std::vector<std::string> keys = keys_of_all(round);
      await(keys);
      store_->set(round, fmt::format("[{}]", join(store_->get_all(keys), ",")));
      store_->erase(fmt::format("round/{}", round_ - 1));
    }
    await({round});
    const Json values = Json::parse(store_->get_all({round}).front());
    store_->erase(fmt::format("{}/{}", round, rank()));
    return {values.begin(), values.end()};
  } catch (const std::exception& error) {
    lose_contact(error);
  }
}

void Ranks::together(const std::function<void()>& work) {
  if (!store_) return work();
  Json outcome;
  try {
    work();
  } catch (const std::exception& error) {
    outcome = {{"message", error.what()},
               {"is_bad_input", dynamic_cast<const BadInput*>(&error) != nullptr},
               {"host", host_name()}};
  }
  const std::vector<Json> outcomes = exchange(outcome);
  const auto first = std::ranges::find_if(outcomes, &Json::is_object);
  if (first == outcomes.end()) return;
  const bool is_everywhere = std::ranges::all_of(outcomes, [&](const Json& other) {
    return other.is_object() && other["message"] == (*first)["message"];
  });
  const std::string place =
      is_everywhere ? "" : fmt::format("rank {} on {}: ", first - outcomes.begin(), first->value("host", ""));
  if ((*first)["is_bad_input"] == true) throw SharedBadInput(place + first->value("message", ""));
  throw SharedFailure(place + first->value("message", ""));
}

Json Ranks::on_first(const std::function<Json()>& work) {
  Json value;
  together([&] {
    if (is_first()) value = work();
  });
  return exchange(value).front();
}

std::shared_ptr<void> Ranks::waiting() const {
  if (!watchdog_) return nullptr;
  watchdog_->begin_wait();
  return {watchdog_.get(), [](Watchdog* watchdog) { watchdog->end_wait(); }};
}

void Ranks::count_meeting() const {
  if (watchdog_) watchdog_->count_meeting();
}

void Ranks::on_failure(Watchdog::FailureHandler handler) const {
  if (watchdog_) watchdog_->on_failure(std::move(handler));
}

std::string Ranks::announce(const std::exception& failure) const {
  if (!watchdog_ || is_shared(failure)) return failure.what();
  return watchdog_->announce(failure.what());
}

void Ranks::lose_contact(const std::exception& symptom) const {
  const std::string message = symptom.what();
  const std::string first_line = message.substr(0, message.find('\n'));
  if (!watchdog_) throw RunFailed(first_line);
  // Gloo's account of it is a source file's name and advice that does not apply.
  const bool was_closed = !contains(message, "NCCL") && (contains(lowercase(message), "by peer") ||
                                                         contains(lowercase(message), "broken pipe"));
  throw RunFailed(watchdog_->investigate(was_closed ? "a connection between ranks broke" : first_line));
}

void Ranks::leave(int exit_code) {
  std::fflush(nullptr);
  try {
    if (!has_failed()) {
      exchange({});
      const auto guard = waiting();
      store_->close_collectives();
      watchdog_->expect_departures();
      exchange({});
      // Rank 0 serves the store, so it goes last.
      store_->set(fmt::format("gone/{}", rank()), "yes");
      if (is_first()) await(keys_of_all("gone"));
      watchdog_->dismiss();
    }
  } catch (const std::exception&) {
    watchdog_->dismiss();  // the result is written, so a rank that is lost now changes nothing
  }
  // So that the others read why, before a launcher kills them or the store goes.
  if (has_failed()) sleep_seconds(3 * watchdog_->beat_interval_s());
  std::_Exit(exit_code);
}

}  // namespace accelbench
