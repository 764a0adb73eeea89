#include "unit.h"

#include "host/containers.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OUTER "fedcba9876543210fedcba9876543210fedcba9876543210fedcba9876543210"
#define POD "/kubepods.slice/kubepods-pod0a1b2c3d_0000_4000_8000_0123456789ab.slice"

TEST(each_runtime_has_its_id_found)
{
	static const char *const paths[] = {
		"/system.slice/docker-" ID ".scope",
		"/docker/" ID,
		"/docker/" ID "/init",
		POD "/cri-containerd-" ID ".scope",
		POD "/crio-" ID,
		"/machine.slice/libpod-" ID ".scope/container",
		"/libpod_parent/libpod-payload-" ID,
		"/containerd.service/kubepods-pod1.slice:cri-containerd:" ID,
		"/docker/" OUTER "/docker/" ID,
		"/docker/" ID "/libpod-conmon-" OUTER ".scope",
		ID,
	};

	array_for_each(path, paths)
		assert_ptr_equal(containers__id_in(*path), strstr(*path, ID));
}

TEST(other_cgroups_have_no_container)
{
	static const char *const paths[] = {
		"",
		"/",
		POD,
		"/docker/0123456789ab",
		"/docker/" ID "0",
		"/docker/x" ID,
		"/docker/" ID "x",
		"/system.slice/var-lib-docker-overlay2-" ID ".mount",
		POD "/crio-conmon-" ID ".scope",
		"/machine.slice/libpod-conmon-" ID ".scope",
	};

	array_for_each(path, paths)
		assert_null(containers__id_in(*path));
}
