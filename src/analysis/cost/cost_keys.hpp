// The keys of a cost report, in their order. Reading and writing both follow these lists.
#pragma once

#include "analysis/cost/cost_report.hpp"
#include "result/keys.hpp"

namespace accelbench {

void keys(const auto& io, Platform& platform) {
  io("accelerator", platform.accelerator);
  io("precision", platform.precision);
}

}  // namespace accelbench

namespace accelbench::cost {

void keys(const auto& io, Rate& rate) {
  io.required("source", rate.source);
  io("file", rate.file);
  io("row", rate.row);
  io("devices", rate.devices);
  io("hours", rate.quoted_hours);
  io("mfu", rate.quoted_mfu);
  io(rate_key(Unit::samples), rate.samples_per_s);
  io(rate_key(Unit::tokens), rate.tokens_per_s);
  io("ceiling_samples_per_sec_per_accelerator", rate.ceiling_samples_per_s);
  bool is_above_ceiling = rate.is_above_ceiling();
  io("above_ceiling", is_above_ceiling);
}

void keys(const auto& io, Breakdown& breakdown) {
  for (const BillItem& item : kBillItems) io(item.name, breakdown.*item.dollars);
}

void keys(const auto& io, SpotRun& run) {
  io("checkpoint_interval_minutes", run.interval_minutes);
  io("best_checkpoint_interval_minutes", run.best_interval_minutes);
  io("preemptions", run.preemptions);
  io("saving_hours", run.saving_hours);
  io("lost_hours", run.lost_hours);
  io("restart_hours", run.restart_hours);
  io("waiting_hours", run.waiting_hours);
}

void keys(const auto& io, Reservation& reservation) {
  io("terms", reservation.terms);
  io("commitment", reservation.commitment);
  io.required("break_even_use", reservation.break_even_use);
}

void keys(const auto& io, BreakEvenVolume& volume) {
  io("samples", volume.samples);
  io("tokens", volume.tokens);
  io.required("cheaper", volume.cheaper);
}

void keys(const auto& io, VersusBaseline& versus) {
  io.required("savings_usd", versus.savings_usd, recorded::Range::any);
  io("savings_usd_interval", versus.savings_interval);
  io("savings_pct", versus.savings_pct, recorded::Range::any);
  io("break_even_volume", versus.break_even_volume);
  io("break_even_hourly_cost", versus.break_even_hourly_cost);
  io("break_even_purchase_cost", versus.break_even_purchase_cost);
  io("payback_hours", versus.payback_hours);
  io("payback_months", versus.payback_months);
}

void keys(const auto& io, YearBill& year) {
  io("tuning", year.tuning);
  io("serving", year.serving);
  io("one_off", year.one_off);
  io("up_front", year.up_front);
  io("monthly", year.monthly);
  io("tuning_devices", year.tuning_devices);
}

void keys(const auto& io, Deployment& deployment) {
  io("replicas", deployment.replicas);
  io("billed_devices", deployment.billed_devices);
  io("use", deployment.use);
}

void keys(const auto& io, ServingCost& serving) {
  io("file", serving.file);
  io("precision", serving.precision);
  io("load", serving.load);
  io("devices", serving.devices);
  io("output_tokens_per_sec", serving.output_tokens_per_sec);
  io("ttft_ms", serving.ttft_ms);
  io("tpot_ms", serving.tpot_ms);
  io.required("cost_per_million_output_tokens", serving.cost_per_million_output_tokens);
  io("deployment", serving.deployment);
}

void keys(const auto& io, ExcludedOffer& offer) {
  io.required("name", offer.name);
  io("index", offer.index);
  io("reason", offer.reason);
}

void keys(const auto& io, PricedServing& serving) {
  io("workload", serving.workload);
  io("max_ttft_ms", serving.limit.ttft_ms);
  io("max_tpot_ms", serving.limit.tpot_ms);
  io("statistic", serving.limit.statistic);
  io("output_tokens", serving.output_tokens);
  io("output_tokens_per_month", serving.output_tokens_per_month);
}

void keys(const auto& io, OfferCost& offer) {
  io.required("name", offer.name);
  io("accelerator", offer.accelerator);
  io("pricing", offer.pricing);
  io("devices", offer.devices);
  io("billed_devices", offer.billed_devices);
  io("hourly_cost", offer.hourly_cost);
  io("purchase_cost", offer.purchase_cost);
  io("rank", offer.rank);
  io.required("throughput", offer.rate);
  io.required("total_cost", offer.total_cost);
  io("total_cost_interval", offer.total_interval);
  io("wall_hours", offer.wall_hours);
  io("wall_hours_interval", offer.wall_hours_interval);
  io("billed_hours", offer.billed_hours);
  io("breakdown", offer.breakdown);
  io("cost_per_million_tokens", offer.cost_per_million_tokens);
  io("cost_per_million_samples", offer.cost_per_million_samples);
  io("tokens_per_sec_per_dollar_hour", offer.tokens_per_sec_per_dollar_hour);
  io("serving", offer.serving);
  io("year", offer.year);
  io("spot", offer.spot);
  io("reserved", offer.reservation);
  io("versus_baseline", offer.versus_baseline);
}

void keys(const auto& io, PricedJob& job) {
  io("samples", job.samples);
  io("tokens", job.tokens);
  io("model", job.model);
  io("seq_len", job.seq_len);
  io("lora", job.lora);
  io("runs_per_month", job.runs_per_month);
  io("serving", job.serving);
}

void keys(const auto& io, ConvergenceGate& gate) {
  std::string verdict = gate.verdict ? name_of(*gate.verdict) : "not_checked";
  io("verdict", verdict);
  gate.verdict = value_named<Verdict>(verdict);
  io("reason", gate.reason);
  io("scores", gate.scores);
  io("files", gate.files);
  io("models", gate.models);
  io("platforms", gate.platforms);
  io("unchecked", gate.unchecked);
}

void keys(const auto& io, Sensitivity& sensitivity) {
  io("offer", sensitivity.offer);
  io.required("input", sensitivity.input);
  io.required("swing_usd", sensitivity.swing);
  io("changes_cheapest", sensitivity.changes_cheapest);
  io("value", sensitivity.value);
  io("flips_at", sensitivity.flips_at, recorded::Range::any);
  io("flips_to", sensitivity.flips_to);
}

void keys(const auto& io, Assumption& assumption) {
  io.required("key", assumption.key);
  io("value", assumption.value);
}

void keys(const auto& io, CostReport& report) {
  io.required("verdict", report.verdict);
  io("reason", report.reason);
  io("qualifications", report.qualifications);
  io("recommended", report.recommended);
  io("runner_up", report.runner_up);
  io("baseline", report.baseline);
  io("job", report.job);
  io("convergence", report.convergence);
  io("offers", report.offers);
  io("excluded", report.excluded);
  io("sensitivity", report.sensitivity);
  io("assumed", report.assumed);
  io("warnings", report.warnings);
}

}  // namespace accelbench::cost
