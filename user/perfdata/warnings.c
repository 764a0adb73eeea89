#include "perfdata/warnings.h"

static void warn_of_stream(struct catalog *catalog, const struct stream *stream, size_t number)
{
	char member[40] = "";

	if (number)
		snprintf(member, sizeof(member), " of data.%zu", number - 1);
	if (stream->read_errno)
		catalog__warn(catalog, "could not be read past byte %" PRIu64 "%s: %s",
			      stream->offset, member, strerror(stream->read_errno));
	if (stream->zstd_failure)
		catalog__warn(catalog,
			      "has damaged zstd data before byte %" PRIu64
			      "%s (%s); what follows is left out",
			      stream->damaged_at, member, stream->zstd_failure);
	else if (stream->gave_up)
		catalog__warn(catalog,
			      "is damaged at byte %" PRIu64 "%s, and has over %d MiB in a row that "
			      "hold no records; what follows those is left out",
			      stream->damaged_at, member, MAX_DAMAGE_BYTES >> 20);
	else if (stream->damaged_at)
		catalog__warn(catalog,
			      "is damaged at byte %" PRIu64 "%s; %" PRIu64
			      " bytes that hold no records were skipped",
			      stream->damaged_at, member, stream->damaged_bytes);
}

static void warn_of_ending(const struct order *order, const struct file_header *header)
{
	struct catalog *catalog = order->catalog;
	bool cut = false;

	vec_for_each(input, &order->inputs) {
		warn_of_stream(catalog, &input->stream, input - order->inputs.items);
		cut |= input->stream.cut;
	}
	if (header->unfinished)
		catalog__warn(catalog,
			      "is unfinished, because perf was killed or is still running; "
			      "its samples were read, but it has no table of build ids");
	else if (cut)
		catalog__warn(catalog, "is truncated; the samples before the cut were read%s",
			      header->lacks_features ? ", but its table of build ids is lost" : "");
	else if (header->lacks_features)
		catalog__warn(catalog,
			      "is truncated or damaged after its samples; build ids and the "
			      "names of events may be missing");
	if (order->changed)
		catalog__warn(catalog, "shrank while it was read, so samples are missing");
	if (catalog->refusal.message[0])
		vec_push(&catalog->facts.warnings, alloc__string(catalog->refusal.message));
}

static void warn_of_records(const struct order *order, const struct deferred *deferred)
{
	struct catalog *catalog = order->catalog;

	if (catalog->unknown_samples)
		catalog__warn(catalog,
			      "has samples of events that it does not describe; %" PRIu64
			      " skipped",
			      catalog->unknown_samples);
	if (catalog->malformed_samples)
		catalog__warn(catalog,
			      "has samples that are malformed, or laid out in a way that is newer "
			      "than this memtrace; %" PRIu64 " skipped",
			      catalog->malformed_samples);
	if (catalog->malformed_records)
		catalog__warn(catalog,
			      "has malformed records of mappings or tasks; %" PRIu64 " skipped",
			      catalog->malformed_records);
	if (catalog->unknown_records)
		catalog__warn(
			catalog,
			"has records of a type that this memtrace does not know (%u); %" PRIu64
			" skipped",
			catalog->unknown_type, catalog->unknown_records);
	if (deferred->given_up)
		catalog__warn(
			catalog,
			"has too many samples that wait for their deferred callchains; %" PRIu64
			" lack the user part",
			deferred->given_up);
	if (order->late_records)
		catalog__warn(catalog,
			      "has records of mappings or tasks that came too late to be put in "
			      "order (%" PRIu64 "), so some samples may be misnamed%s",
			      order->late_records,
			      order->overflowed
				      ? "; a plain file, without -z, needs less memory to sort"
				      : "");
}

void warnings__add_all(const struct order *order, const struct file_header *header,
		       const struct deferred *deferred)
{
	warn_of_ending(order, header);
	warn_of_records(order, deferred);
}
