/* When two entries of a side table are one. The rules are those of profile/merge*.c. */
#include "store/clerk.h"

/* Nothing tells when a mapping is gone, so only the latest stay. */
#define MAPPINGS_OF_AN_IMAGE 256

static const char *const searches[TABLE_COUNT] = {
	[TABLE_IMAGES] = "SELECT id FROM images WHERE boot = $1 AND pid IS :pid"
			 " AND start_time IS :start_time AND comm = :comm",
	[TABLE_CONTEXTS] = "SELECT id FROM contexts WHERE image_id = :image_id AND tid IS :tid"
			   " AND cpu IS :cpu AND comm IS :comm AND cgroup IS :cgroup",
	[TABLE_OBJECTS] = "SELECT id FROM objects WHERE name IS :name AND build_id IS :build_id"
			  " AND instance = :instance AND image_id IS :image_id AND kind = :kind",
	[TABLE_INLINED_CALLS] = "SELECT id FROM inlined_calls WHERE call_line IS :call_line"
				" AND outer_id IS :outer_id AND function IS :function"
				" AND call_file IS :call_file",
	[TABLE_TYPES] = "SELECT id FROM types WHERE shape = :shape AND size = :size"
			" AND name = :name",
	[TABLE_SOURCE_FILES] = "SELECT id FROM source_files WHERE path = :path",
	[TABLE_FRAMES] = "SELECT id FROM frames WHERE location_id = :location_id"
			 " AND caller_id IS :caller_id",
	[TABLE_PLACES] = "SELECT id FROM places WHERE object_id IS :object_id"
			 " AND variable_start = :variable_start AND inode = :inode"
			 " AND site_id IS :site_id AND variable_size = :variable_size"
			 " AND device = :device AND kind = :kind AND allocation = :allocation",
};

/* As in profile__set_container(). */
static void upgrade_context(struct clerk *clerk, const struct stored *row, s64 id)
{
	const struct container *names = &row->context.container;

	if (names->name || names->id || names->pod || names->pod_namespace)
		CLERK_RUN(clerk,
			  "UPDATE contexts SET container = iif(container = substr(container_id, 1,"
			  " $2), coalesce(:container, container), coalesce(container,"
			  " :container)), container_id = coalesce(container_id, :container_id),"
			  " pod = coalesce(pod, :pod), namespace = coalesce(namespace, :namespace)"
			  " WHERE id = $1 AND (container, container_id, pod, namespace) IS NOT"
			  " (:container, :container_id, :pod, :namespace)",
			  TABLE_CONTEXTS, row, id, CONTAINER_SHORT_ID_DIGITS);
}

/* With more symbols at hand, its nameless locations are worth another look. */
static void upgrade_object(struct clerk *clerk, const struct stored *row, s64 id)
{
	s64 known[2]; /* enum symbol_level, and whether the rest is the same */

	sql__first(clerk->sql,
		   CLERK_BIND(clerk,
			      "SELECT CASE symbols WHEN 'all' THEN 3 WHEN 'exported' THEN 2"
			      " ELSE symbols = 'none' END, foreign_root >= :foreign_root"
			      " AND :source_gap IN (source_gap, 'none') FROM objects WHERE id = $1",
			      TABLE_OBJECTS, row, id),
		   known, 2);
	if (!known[1])
		CLERK_RUN(clerk,
			  "UPDATE objects SET foreign_root = foreign_root OR :foreign_root,"
			  " source_gap = iif(:source_gap = 'none', source_gap, :source_gap)"
			  " WHERE id = $1",
			  TABLE_OBJECTS, row, id);
	if (row->object.symbols <= known[0])
		return;
	CLERK_RUN(clerk, "UPDATE objects SET symbols = :symbols WHERE id = $1", TABLE_OBJECTS, row,
		  id);
	SQL_RUN(clerk->sql,
		"UPDATE locations SET detail = 0 WHERE object_id = ?1 AND symbol IS NULL", id);
}

/* Outside a file, another boot or process may have another variable there: then it has no name. */
static void upgrade_place(struct clerk *clerk, const struct stored *row, s64 id)
{
	const struct place *place = &row->place;
	struct sql *sql = clerk->sql;
	s64 known[3]; /* whether it has a name, whether that is this one, its type */

	if (!place->variable)
		return;
	sql__first(sql,
		   CLERK_BIND(clerk,
			      "SELECT variable IS NOT NULL, variable IS :variable, type_id"
			      " FROM places WHERE id = $1",
			      TABLE_PLACES, row, id),
		   known, 3);
	if (!known[1] && place->key.kind != PLACE_STATIC) {
		if (known[0])
			SQL_RUN(sql,
				"UPDATE places SET variable = NULL, type_id = NULL WHERE id = ?1",
				id);
		if (known[2])
			uses__add(clerk->uses, TABLE_TYPES, known[2], -1);
		return;
	}
	if (!known[0])
		CLERK_RUN(clerk, "UPDATE places SET variable = :variable WHERE id = $1",
			  TABLE_PLACES, row, id);
	if (!known[2] && place->type) {
		SQL_RUN(sql, "UPDATE places SET type_id = ?2 WHERE id = ?1", id,
			clerk__id(clerk, TABLE_TYPES, place->type - 1));
		clerk__hold(clerk, TABLE_TYPES, place->type);
	}
}

static void upgrade(struct clerk *clerk, enum table_id id, const struct stored *row, s64 found)
{
	if (id == TABLE_CONTEXTS)
		upgrade_context(clerk, row, found);
	else if (id == TABLE_OBJECTS && !clerk->from_store)
		upgrade_object(clerk, row, found);
	else if (id == TABLE_PLACES && !clerk->from_store)
		upgrade_place(clerk, row, found);
}

static s64 add(struct clerk *clerk, enum table_id id, u32 number, const struct stored *row)
{
	s64 added;

	/* Its members' types must get lower ids. */
	if (id == TABLE_TYPES) {
		vec_for_each(member, &row->type.members)
			clerk__id(clerk, TABLE_TYPES, member->type - 1);
	}
	added = clerk__insert(clerk, id, row);
	clerk__set_id(clerk, id, number, added);
	if (id == TABLE_TYPES)
		rows__put_members(&clerk->sink, clerk->profile, number);
	else if (id == TABLE_IMAGES && row->image.pid != NO_ID)
		SQL_RUN(clerk->sql, "UPDATE images SET boot = ?2 WHERE id = ?1", added,
			clerk->boot);
	return added;
}

static struct stored row_of(const struct clerk *clerk, enum table_id id, u32 number)
{
	struct stored row;

	if (id == TABLE_SOURCE_FILES)
		return (struct stored){ .source_file = *(const char **)table__at(
						&clerk->sink.source_files, number) };
	row = rows__entry(clerk->profile, id, number);
	/* A kernel's addresses mean something for one boot. */
	if (id == TABLE_OBJECTS && row.object.key.kind == OBJECT_KERNEL && !clerk->from_store)
		row.object.key.instance ^= (u32)clerk->boot;
	return row;
}

s64 clerk__enter(struct clerk *clerk, enum table_id id, u32 number)
{
	struct stored row = row_of(clerk, id, number);
	/* A pid, too, is of one boot. A process with none is just a name. */
	s64 boot = id == TABLE_IMAGES && row.image.pid != NO_ID ? clerk->boot : 0;
	s64 found = CLERK_RUN(clerk, searches[id], id, &row, boot);

	if (!clerk->uses)
		return found;
	if (!found)
		return add(clerk, id, number, &row);
	upgrade(clerk, id, &row, found);
	return found;
}

/* The latest look at a mapping replaces the earlier ones. */
void clerk__write_mappings(struct clerk *clerk)
{
	const typeof(*clerk->ids) *images = &clerk->ids[TABLE_IMAGES];

	vec_for_each(paging, &clerk->profile->pagings) {
		struct stored row = { .paging = *paging };

		if (paging->image >= images->len || images->items[paging->image] <= 0)
			continue;
		CLERK_RUN(clerk,
			  "DELETE FROM mappings WHERE image_id = :image_id"
			  " AND (start_address = :start_address"
			  " OR (start_address < :end_address AND end_address > :start_address))",
			  TABLE_MAPPINGS, &row);
		clerk__insert(clerk, TABLE_MAPPINGS, &row);
		SQL_RUN(clerk->sql,
			"DELETE FROM mappings WHERE id = (SELECT id FROM mappings"
			" WHERE image_id = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)",
			images->items[paging->image], MAPPINGS_OF_AN_IMAGE);
	}
}
