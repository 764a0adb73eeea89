/* The addresses of --listen, and the files that hold secrets. */
#include "unit.h"

#include <sys/mman.h>

#include "base/file.h"
#include "daemon/secret.h"
#include "pipeline/options_listen.h"

TEST(addresses_are_read_and_told_from_loopback)
{
	static const struct {
		const char *typed, *meant;
		bool is_loopback;
	} cases[] = {
		{ "9464", "127.0.0.1:9464", true },
		{ ":0", "127.0.0.1:0", true },
		{ "LocalHost:80", "127.0.0.1:80", true },
		{ "127.8.0.1:65535", "127.8.0.1:65535", true },
		{ "[0::1]:1", "[::1]:1", true },
		{ "0.0.0.0:1", "0.0.0.0:1", false },
		{ "1.0.0.127:1", "1.0.0.127:1", false },
		{ "[::]:1", "[::]:1", false },
	};
	union endpoint endpoint;
	struct error error;

	array_for_each(one, cases) {
		assert_true(endpoint__parse(one->typed, &endpoint, &error));
		assert_string_equal(endpoint__text(&endpoint).text, one->meant);
		assert_int_equal(endpoint__is_loopback(&endpoint), one->is_loopback);
	}
}

TEST(other_addresses_are_refused)
{
	static const char *const cases[] = {
		"",	 ":",	 "65536", "-1",	     "localhost", "127.0.0.1",	    "::1",
		"[::1]", "[:80", "[]:80", "[::1:80", "127.1:80",  "example.org:80", "http://:80",
	};
	union endpoint endpoint;
	struct error error;

	array_for_each(typed, cases) {
		assert_false(endpoint__parse(*typed, &endpoint, &error));
		assert_true(error.usage);
	}
}

static char *read_secret(const char *bytes, size_t size, struct error *error)
{
	AUTO_CLOSE int fd = memfd_create("secret", 0);
	char path[32];

	assert_true(file__write_all(fd, (const u8 *)bytes, size));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return secret__read(path, "--token-file", error);
}

TEST(a_secret_is_trimmed)
{
	static const char *const files[] = { "s3 t", "s3 t\n", "\xef\xbb\xbf\r\n\ts3 t \r\n\r\n" };
	struct error error;

	array_for_each(file, files) {
		CLEANUP(secret__free) char *secret = read_secret(*file, strlen(*file), &error);

		assert_string_equal(secret, "s3 t");
	}
}

TEST(a_wrong_file_is_named_but_not_quoted)
{
	static const char large[MAX_SECRET_BYTES + 1];
	static const struct {
		const char *bytes;
		size_t size;
		const char *fault;
	} cases[] = {
		{ " \n", 2, "is empty" },
		{ "zq\nzq", 5, "several lines" },
		{ "\xff\xfez\0q\0", 6, "not UTF-8" },
		{ "zq\x1b", 3, "control character" },
		{ large, sizeof(large), "over 4096 bytes" },
	};
	struct error error;

	array_for_each(one, cases) {
		CLEANUP(secret__free) char *secret = read_secret(one->bytes, one->size, &error);

		assert_null(secret);
		assert_non_null(strstr(error.message, one->fault));
		assert_null(strstr(error.message, "zq"));
	}
	assert_null(secret__read("/dev/zero", "--token-file", &error));
	assert_string_equal(error.message, "--token-file /dev/zero is no regular file");
}

TEST(only_the_whole_secret_matches)
{
	static const char *const others[] = { "", "ab", "abd", "abcc", "abcabc", "Abc" };

	assert_true(secret__matches("abc", "abc"));
	array_for_each(other, others)
		assert_false(secret__matches("abc", *other));
}
