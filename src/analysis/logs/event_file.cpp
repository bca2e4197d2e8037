// TensorBoard's event files. Each record is a length, its checksum, an Event in Protocol Buffers, and its
// checksum.
#include <bit>
#include <boost/crc.hpp>
#include <protozero/pbf_reader.hpp>

#include "accelbench/error.hpp"
#include "analysis/logs/formats.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::tag_and_type;

constexpr size_t kLengthBytes = 8;
constexpr size_t kChecksumBytes = 4;
constexpr size_t kHeaderBytes = kLengthBytes + kChecksumBytes;

template <typename Number>
Number little_endian(std::string_view bytes) {
  static_assert(std::endian::native == std::endian::little);
  Number number{};
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

/// Whether the first `size` bytes are followed by their CRC-32C, masked as TFRecord does.
bool is_intact(std::string_view bytes, size_t size) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), size);
  const uint32_t masked = std::rotr(static_cast<uint32_t>(crc.checksum()), 15) + 0xa282ead8U;
  return masked == little_endian<uint32_t>(bytes.substr(size));
}

std::string_view bytes_of(pbf_reader& message) {
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

/// The number in a TensorProto that holds one float or one double.
std::optional<double> tensor_scalar(pbf_reader tensor) {
  constexpr int32_t kFloat = 1;
  constexpr int32_t kDouble = 2;
  int32_t type = 0;
  std::string_view content;
  while (tensor.next()) {
    switch (tensor.tag_and_type()) {
      case tag_and_type(1, pbf_wire_type::varint):
        type = tensor.get_enum();
        break;
      // tensor_content, and the packed float_val and double_val, all hold plain bytes.
      case tag_and_type(4, pbf_wire_type::length_delimited):
      case tag_and_type(5, pbf_wire_type::length_delimited):
      case tag_and_type(6, pbf_wire_type::length_delimited):
        content = bytes_of(tensor);
        break;
      default:
        tensor.skip();
    }
  }
  if (type == kFloat && content.size() == sizeof(float)) return little_endian<float>(content);
  if (type == kDouble && content.size() == sizeof(double)) return little_endian<double>(content);
  return std::nullopt;
}

/// One Summary.Value.
void add_value(pbf_reader value, int64_t step, NamedSeries& all, const TrainingLog& log) {
  std::string_view tag;
  std::optional<double> number;
  while (value.next()) {
    switch (value.tag_and_type()) {
      case tag_and_type(1, pbf_wire_type::length_delimited):
        tag = bytes_of(value);
        break;
      case tag_and_type(2, pbf_wire_type::fixed32):
        number = value.get_float();
        break;
      case tag_and_type(8, pbf_wire_type::length_delimited):
        number = tensor_scalar(value.get_message());
        break;
      default:
        value.skip();
    }
  }
  if (number) named_series(all, tag, log).add(step, *number);
}

void read_event(std::string_view bytes, NamedSeries& all, const TrainingLog& log) {
  int64_t step = 0;
  pbf_reader summary;
  for (pbf_reader event(bytes.data(), bytes.size()); event.next();) {
    if (event.tag_and_type() == tag_and_type(2, pbf_wire_type::varint)) {
      step = event.get_int64();
    } else if (event.tag_and_type() == tag_and_type(5, pbf_wire_type::length_delimited)) {
      summary = event.get_message();
    } else {
      event.skip();
    }
  }
  if (!whole_step(static_cast<double>(step))) return;
  while (summary.next(1, pbf_wire_type::length_delimited)) add_value(summary.get_message(), step, all, log);
}

}  // namespace

bool is_event_file(std::string_view bytes) {
  return bytes.size() >= kHeaderBytes && is_intact(bytes, kLengthBytes);
}

void read_events(std::string_view bytes, const std::string& name, NamedSeries& all, TrainingLog& log) {
  for (std::string_view rest = bytes; !rest.empty();) {
    const auto damaged = [&] {
      return BadInput(fmt::format("{}: the event at byte {} is damaged; copy the file again", name,
                                  bytes.size() - rest.size()));
    };
    const bool has_header = rest.size() >= kHeaderBytes + kChecksumBytes;
    if (has_header && !is_intact(rest, kLengthBytes)) throw damaged();
    if (!has_header || little_endian<uint64_t>(rest) > rest.size() - kHeaderBytes - kChecksumBytes) {
      log.notes.push_back(name +
                          " ends within an event, as a live or killed run's does; that one is left out");
      return;
    }
    const auto size = little_endian<uint64_t>(rest);
    if (!is_intact(rest.substr(kHeaderBytes), size)) throw damaged();
    try {
      read_event(rest.substr(kHeaderBytes, size), all, log);
    } catch (const protozero::exception&) {
      throw damaged();
    }
    rest.remove_prefix(kHeaderBytes + size + kChecksumBytes);
  }
}

}  // namespace accelbench
