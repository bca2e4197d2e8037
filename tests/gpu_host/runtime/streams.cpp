#include "tests/gpu_host/runtime/streams.hpp"

#include <set>
#include <utility>

#include "tests/gpu_host/runtime/calls.hpp"

struct CUstream_st {  // NOLINT(readability-identifier-naming)
  int priority;
};

struct CUevent_st {  // NOLINT(readability-identifier-naming)
  unsigned flags;
  double milliseconds = 0;
  bool is_recorded = false;
  bool is_captured = false;

  bool has_time() const { return is_recorded && !is_captured && (flags & cudaEventDisableTiming) == 0; }
};

namespace null_cuda {
namespace {

/// The capture's stream, and those that have joined it.
std::set<cudaStream_t>& capturing() { return lasting<std::set<cudaStream_t>>(); }

thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

}  // namespace

cudaError_t outside_capture(const char* call, Unless unless) {
  const auto guard = lock();
  if (capturing().empty() || (unless == Unless::relaxed && capture_mode == cudaStreamCaptureModeRelaxed))
    return cudaSuccess;
  return fault(cudaErrorStreamCaptureUnsupported, call, "not allowed during a capture");
}

cudaError_t enqueue(const std::string& call, cudaStream_t stream) {
  const auto guard = lock();
  if (capturing().empty() || capturing().contains(stream)) return cudaSuccess;
  return fault(cudaErrorStreamCaptureImplicit, call,
               "on a stream outside the capture, so a replay would lack it");
}

int priority_of(cudaStream_t stream) { return stream == nullptr ? 0 : stream->priority; }

extern "C" {

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned /*flags*/, int priority) {
  *stream = new CUstream_st{priority};
  return cudaSuccess;
}
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return cudaStreamCreateWithPriority(stream, flags, 0);
}

cudaError_t cudaDeviceSynchronize() {
  trace("wait device");
  return outside_capture("cudaDeviceSynchronize");
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const auto guard = lock();
  trace("wait stream");
  return outside_capture("cudaStreamSynchronize",
                         capturing().contains(stream) ? Unless::never : Unless::relaxed);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  *event = new CUevent_st{flags};
  return cudaSuccess;
}
cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto guard = lock();
  *event = {event->flags, device_milliseconds(), true, capturing().contains(stream)};
  return cudaSuccess;
}
cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned /*flags*/) {
  return cudaEventRecord(event, stream);
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  const auto guard = lock();
  if (event->is_captured) return fault(cudaErrorCapturedEvent, "an event", "was last recorded in a capture");
  return outside_capture("cudaEventQuery", Unless::relaxed);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  trace("wait event");
  return cudaEventQuery(event);
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t first, cudaEvent_t last) {
  if (!first->has_time() || !last->has_time())
    return fault(cudaErrorInvalidResourceHandle, "cudaEventElapsedTime", "an event has no time");
  *milliseconds = static_cast<float>(last->milliseconds - first->milliseconds);
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const auto guard = lock();
  if (!capturing().empty() && event->is_captured) capturing().insert(stream);
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  const auto guard = lock();
  if (stream == nullptr)
    return fault(cudaErrorStreamCaptureUnsupported, "a capture", "on the default stream");
  capturing() = {stream};
  trace("capture");
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t /*stream*/, cudaGraph_t* graph) {
  const auto guard = lock();
  capturing().clear();
  return create(graph);
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  const auto guard = lock();
  *status = capturing().contains(stream) ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* /*graph*/,
                                     const cudaGraphNode_t** /*dependencies*/,
                                     const cudaGraphEdgeData** /*edges*/, size_t* /*count*/) {
  if (id != nullptr) *id = 1;
  return cudaStreamIsCapturing(stream, status);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t /*graph*/, cudaGraphNode_t* /*nodes*/, size_t* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t /*graph*/,
                                          unsigned long long /*flags*/) {
  return create(executable);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t /*executable*/, cudaStream_t /*stream*/) {
  trace("replay");
  return cudaSuccess;
}
}

}  // namespace null_cuda
