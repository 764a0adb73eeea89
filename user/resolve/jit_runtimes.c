#include "resolve/jit_runtimes.h"

#include "base/file.h"
#include "base/text.h"

#define MAX_COMMAND_BYTES (256 << 10)

enum {
	JAVA,
	NODE,
	DOTNET,
	PYTHON,
	OTHER,
};

/* A process that has several goes by the first. */
static const struct jit_runtime runtimes[] = {
	[JAVA] = { .files = { "libjvm.so" },
		   .flags = "start java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
		   .takes_snapshots = true,
		   .frame_flag = "-XX:+PreserveFramePointer" },
	[NODE] = { .files = { "node", "libnode.so" },
		   .flags = "start node with --perf-basic-prof" },
	[DOTNET] = { .files = { "libcoreclr.so" },
		     .flags = "start it with DOTNET_PerfMapEnabled=1" },
	[PYTHON] = { .files = { "python3", "libpython3" },
		     .flags = "have its JIT compiler write one (python -X perf does for Python "
			      "functions)" },
	[OTHER] = { .flags = "have its runtime write one, with lines of START SIZE name, in hex" },
};

/* "node" is nodejs and node-20 as well, but not node_exporter. */
static bool is_file_of(const struct jit_runtime *runtime, const struct binary *file)
{
	array_for_each(start, runtime->files) {
		const char *rest = *start && text__starts_with(file->name, *start)
					   ? file->name + strlen(*start)
					   : NULL;

		if (rest && (strchr(".-0123456789", *rest) || strcmp(rest, "js") == 0))
			return true;
	}
	return false;
}

const struct jit_runtime *jit_runtimes__of(const struct space *space)
{
	const struct jit_runtime *found = &runtimes[OTHER];

	vec_for_each(span, &space->mappings.live) {
		for (const struct jit_runtime *runtime = runtimes;
		     span->backing.file && runtime < found; runtime++) {
			if (is_file_of(runtime, span->backing.file))
				found = runtime;
		}
	}
	return found;
}

bool jit_runtime__keeps_frames(const struct jit_runtime *runtime, u32 pid)
{
	AUTO_FCLOSE FILE *file = runtime->frame_flag ? file__open("/proc/%u/cmdline", pid) : NULL;
	AUTO_FREE char *command = file ? alloc__zeroed(MAX_COMMAND_BYTES, 1) : NULL;

	return file && memmem(command, fread(command, 1, MAX_COMMAND_BYTES, file),
			      runtime->frame_flag, strlen(runtime->frame_flag));
}

bool jit_runtimes__has_builtins(const struct binary *file)
{
	return is_file_of(&runtimes[NODE], file);
}
