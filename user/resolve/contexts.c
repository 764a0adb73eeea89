/* Who took a live sample: its process, thread, cgroup and container. */
#include "resolve/resolver.h"

u32 resolver__context(struct resolver *resolver, struct space *space, const struct code_key *key)
{
	struct profile *profile = resolver->profile;
	struct context_key context = { .tid = profile->info.has_tid ? key->tid : NO_ID };
	char comm[COMM_LENGTH] = "";

	memcpy(comm, key->comm, sizeof(comm) - 1);
	context.comm = profile__string(profile, comm);
	context.cgroup =
		profile__string(profile, cgroups__path(&resolver->cgroups, key->cgroup, key->pid));
	context.image = resolver__image(resolver, space);
	/* A process that was gone before we looked goes by the name of a thread. */
	if (!profile->images.items[context.image].comm[0])
		profile->images.items[context.image].comm = context.comm;
	context.cpu = profile->info.has_cpu ? key->cpu : NO_ID;
	return profile__add_context(profile, &context);
}

static const char *or_null(const char *name)
{
	return name[0] ? name : NULL;
}

void resolver__set_container(struct profile *profile, u32 context,
			     const struct container_names *names)
{
	profile__set_container(profile, context,
			       &(struct container){ or_null(names->name), or_null(names->id),
						    or_null(names->pod),
						    or_null(names->pod_namespace) });
}

void resolver__name_containers(struct resolver *resolver)
{
	struct profile *profile = resolver->profile;
	struct container_names names;

	for (u32 context = 0; context < profile->contexts.len; context++) {
		const char *cgroup = profile__context(profile, context)->key.cgroup;

		if (!cgroup)
			continue;
		namer__get(resolver->cgroups.namer, cgroup, &names);
		resolver__set_container(profile, context, &names);
	}
}
