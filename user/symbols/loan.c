#include "symbols/loan.h"

#include <fcntl.h>

#include "base/file.h"
#include "symbols/held.h"

struct loan loan__by_path(const struct binary *binary)
{
	struct loan loan = { .id = binary->loan,
			     .path = alloc__string(binary->path),
			     .device = binary->device,
			     .inode = binary->inode,
			     .successions = binary->successions,
			     .origin = binary->origin,
			     .fd = -1,
			     .root = -1,
			     .is_by_path = binary->opened,
			     .status = binary->status };

	loan.origin.parked = loan.origin.copy = NULL;
	loan.origin.original = -1;
	return loan;
}

struct loan loan__of(struct binary *binary)
{
	struct loan loan = loan__by_path(binary);

	loan.fd = fcntl(binaries__descriptor(binary), F_DUPFD_CLOEXEC, 0);
	if (loan.fd >= 0 && fstat(loan.fd, &loan.status) == 0) {
		loan.is_by_path = false;
		loan.root = roots__open(&binary->owner->roots, binary->origin.root);
	}
	return loan;
}

static bool is_as_lent(const struct loan *loan, struct stat *now)
{
	return fstat(loan->fd, now) == 0 && file__is_same_version(now, &loan->status);
}

struct binary *loan__accept(struct loan *loan, struct binaries *binaries)
{
	struct inode_entry entry = { .key = { .device = loan->device, .inode = loan->inode } };
	struct binary *binary = binaries__add(binaries, &entry, loan->path);
	struct stat status = {};

	binary->origin = loan->origin;
	binary->loan = loan->id;
	binaries__hold_root(binaries, loan->root);
	if (loan->is_by_path)
		loan->fd = file__reopen_regular(origin__handle(binary, loan->path));
	held__adopt(binary, is_as_lent(loan, &status) ? take_fd(&loan->fd) : -1);
	held__confirm(binary, &status);
	binary->successions = loan->successions;
	loan__free(loan);
	return binary;
}

void loan__free(struct loan *loan)
{
	cleanup_fd(&loan->fd);
	cleanup_fd(&loan->root);
	free(loan->path);
	*loan = (struct loan){ .fd = -1, .root = -1 };
}
