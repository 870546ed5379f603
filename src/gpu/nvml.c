/* NVML. */
#include "gpu/nvml.h"

#include "base/clock.h"
#include "base/library.h"
#include "stats/rules.h"

#define NVML_CALLS(X)                                                                                                  \
  X(init, nvmlInit_v2, (void))                                                                                         \
  X(find, nvmlDeviceGetHandleByUUID, (const char *, tt_handle *))                                                      \
  X(clock, nvmlDeviceGetClockInfo, (tt_handle, int, uint32_t *))                                                       \
  X(power, nvmlDeviceGetPowerUsage, (tt_handle, uint32_t *))                                                           \
  X(temperature, nvmlDeviceGetTemperature, (tt_handle, int, uint32_t *))                                               \
  X(throttle, nvmlDeviceGetCurrentClocksThrottleReasons, (tt_handle, uint64_t *))                                      \
  X(processes, nvmlDeviceGetComputeRunningProcesses_v3, (tt_handle, uint32_t *, void *))                               \
  X(energy, nvmlDeviceGetTotalEnergyConsumption, (tt_handle, uint64_t *))

#define MEMBER(member, symbol, parameters) int(*member) parameters;
static struct calls { NVML_CALLS(MEMBER) } api;

enum { CLOCK_SM = 1, CLOCK_MEMORY = 2, INSUFFICIENT_SIZE = 7 };
enum { POWER_CAP = 0x4, HARDWARE_SLOWDOWN = 0x8, THERMAL = 0x20 | 0x40, POWER_BRAKE = 0x80 };

tt_handle tt_nvml_open(const char *uuid) {
#define SYMBOL(member, symbol, parameters) {#symbol, offsetof(struct calls, member), true},
  static const tt_symbol symbols[] = {NVML_CALLS(SYMBOL)};
  static const char *const names[] = {"libnvidia-ml.so.1", NULL};
  void *library = tt_library_open(names, NULL);
  tt_handle card = NULL;
  const bool ok = library && tt_library_bind(library, symbols, TT_COUNT(symbols), &api, NULL) && api.init && api.find &&
                  api.init() == 0 && api.find(uuid, &card) == 0;
  return ok ? card : NULL;
}

#define ASK(member, ...) (card && api.member && api.member(card, __VA_ARGS__) == 0)

const char *tt_nvml_throttle(tt_handle card, bool with_power_cap) {
  uint64_t reasons = 0;
  if (!ASK(throttle, &reasons)) return NULL;
  if (reasons & THERMAL) return "heat";
  if (reasons & (HARDWARE_SLOWDOWN | POWER_BRAKE)) return "a hardware slowdown";
  return with_power_cap && reasons & POWER_CAP ? "its power cap" : NULL;
}

/* By count, since in a container the listed ids are not ours to recognise. */
uint32_t tt_nvml_other_processes(tt_handle card) {
  uint32_t count = 0;
  return card && api.processes && api.processes(card, &count, NULL) == INSUFFICIENT_SIZE && count > 1 ? count - 1 : 0;
}

json_t *tt_nvml_state(tt_handle card) {
  json_t *state = card ? json_object() : NULL;
  uint32_t value = 0;
  if (ASK(clock, CLOCK_SM, &value)) tt_json_set_int(state, "sm_mhz", value);
  if (ASK(clock, CLOCK_MEMORY, &value)) tt_json_set_int(state, "memory_mhz", value);
  if (ASK(power, &value)) tt_json_set_real(state, "power_w", value / 1e3);
  if (ASK(temperature, 0, &value)) tt_json_set_int(state, "temperature_c", value);
  return state;
}

static bool queue_runs(const tt_timer *timer, const tt_work *work, uint32_t runs, tt_handle done, tt_error *err) {
  bool ok = true;
  for (uint32_t i = 0; i < runs && ok; i++)
    ok = work->before(work->user, timer->stream, 0, err) && work->run(work->user, timer->stream, 0, err) &&
         work->after(work->user, timer->stream, 0, err);
  return ok && TT_CU(event_record, err, done, timer->stream);
}

/* The counter moves about ten times a second, so the window opens and closes on its steps; the first step is passed
 * over, as it covers time before the load. One chunk is always queued ahead, so the card stays busy while we ask. */
bool tt_nvml_energy(tt_handle card, const tt_timer *timer, const tt_sampler *sampler, double run_ms, double *joules,
                    tt_error *err) {
  uint64_t last = 0, now = 0, opening = 0, runs = 0;
  if (!ASK(energy, &last)) return tt_fail(err, TT_UNAVAILABLE, "energy needs NVML, and a card that reports it");
  const uint32_t chunk = tt_runs_for(5, run_ms, 1, 400);
  const double limit = sampler->options.timeout_s * chunk, give_up = tt_now() + 3 + 5e-3 * run_ms;
  double opened = 0;
  bool ok = queue_runs(timer, &sampler->work, chunk, timer->stops[0], err);
  for (uint32_t turn = 0, steps = 0; ok && tt_now() < give_up; turn++) {
    ok = queue_runs(timer, &sampler->work, chunk, timer->stops[(turn + 1) % 2], err) &&
         tt_wait_event(timer->stops[turn % 2], limit, err);
    if (timer->beat) timer->beat();
    runs += chunk;
    if (!ok || !ASK(energy, &now) || now == last) continue;
    last = now;
    if (++steps <= 2) {
      opening = now, opened = tt_now(), runs = 0;
    } else if (tt_now() - opened >= 0.25) {
      *joules = (double)(now - opening) / 1e3 / (double)runs;
      return tt_wait_stream(timer->stream, limit, err);
    }
  }
  return ok && tt_wait_stream(timer->stream, limit, err) &&
         tt_fail(err, TT_UNAVAILABLE, "the card's energy counter does not move");
}
