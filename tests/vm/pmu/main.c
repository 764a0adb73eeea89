/* The parameters, and the refusal to load anywhere but in a test's guest. */
#include <linux/fs.h>
#include <linux/kallsyms.h>
#include <linux/slab.h>

#include "pmu.h"

#define GUEST_MARK "memtrace.guest=1"

struct settings settings = { .shape = "classic", .precise = 3, .comm = "memtrace" };

#define SETTING(name, type, mode, description)               \
	module_param_named(name, settings.name, type, mode); \
	MODULE_PARM_DESC(name, description)

SETTING(shape, charp, 0444, "classic, nehalem, sapphire, granite, hybrid, ibs or ibs-ldlat");
SETTING(precise, uint, 0644, "the highest precise_ip that opens on Intel, whatever sysfs says");
SETTING(no_memory_data, bool, 0644, "samples have no address, data_src or weight");
SETTING(silent, bool, 0644, "events open, but never fire");
SETTING(no_weight_struct, bool, 0644, "refuse PERF_SAMPLE_WEIGHT_STRUCT");
SETTING(busy, bool, 0644, "no event gets a counter");
SETTING(one_precise_counter, bool, 0644, "refuse a group with two events at precise_ip 3");
SETTING(skew_ip, long, 0644, "added to the ip of the timer's samples");
SETTING(skew_address, long, 0644, "added to the data address of the timer's samples");
module_param_string(comm, settings.comm, sizeof(settings.comm), 0644);
MODULE_PARM_DESC(comm, "the tasks that the timer samples, or * for all");

/* The kernel does not export these two. */
module_param_named(perf_event_overflow, settings.overflow, ulong, 0);
MODULE_PARM_DESC(perf_event_overflow, "its address in /proc/kallsyms");
module_param_named(perf_event_output, settings.output, ulong, 0);
MODULE_PARM_DESC(perf_event_output, "its address in /proc/kallsyms");
module_param_named(perf_callchain, settings.callchain, ulong, 0);
MODULE_PARM_DESC(perf_callchain, "its address in /proc/kallsyms");

static bool has_word(char *text, const char *wanted)
{
	while (text) {
		if (strcmp(strsep(&text, " \n"), wanted) == 0)
			return true;
	}
	return false;
}

static bool in_test_guest(void)
{
	struct file *file = filp_open("/proc/cmdline", O_RDONLY, 0);
	loff_t position = 0;
	bool marked;
	char *text;

	if (IS_ERR(file))
		return false;
	text = kzalloc(PAGE_SIZE, GFP_KERNEL);
	marked = text && kernel_read(file, text, PAGE_SIZE - 1, &position) > 0 &&
		 has_word(text, GUEST_MARK);
	kfree(text);
	filp_close(file, NULL);
	return marked;
}

static bool is_function(unsigned long address, const char *name)
{
	char found[KSYM_SYMBOL_LEN];

	sprint_symbol(found, address);
	return str_has_prefix(found, name) && str_has_prefix(found + strlen(name), "+0x0/");
}

static int refuse(int error, const char *reason)
{
	pr_err(KBUILD_MODNAME ": %s\n", reason);
	return error;
}

static int __init load(void)
{
	const struct model *const *models = shape_find(settings.shape);
	int error;

	if (!in_test_guest())
		return refuse(-EPERM, "only for a guest that was booted with " GUEST_MARK);
	if (!models)
		return refuse(-EINVAL, "unknown shape");
	if (!is_function(settings.overflow, "perf_event_overflow") ||
	    !is_function(settings.output, "perf_event_output"))
		return refuse(-EINVAL, "perf_event_overflow or perf_event_output is wrong");
	if (!is_function(settings.callchain, "perf_callchain"))
		return refuse(-EINVAL, "perf_callchain is wrong");

	timer_prepare();
	error = raise_start();
	if (error)
		return error;
	error = opens_start();
	if (error)
		goto stop_raising;
	error = units_register(models);
	if (error)
		goto stop_log;
	error = script_start();
	if (!error)
		return 0;

	units_unregister();
stop_log:
	opens_stop();
stop_raising:
	raise_stop();
	return error;
}

static void __exit unload(void)
{
	script_stop();
	timer_stop();
	units_unregister();
	opens_stop();
	raise_stop();
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("A scripted PEBS and IBS PMU for memtrace's tests");
MODULE_LICENSE("Dual BSD/GPL");
