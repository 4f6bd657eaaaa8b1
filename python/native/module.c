// sinter._native: what the Python package needs of the library. sinter/_native.pyi describes its functions.
#include "reader.h"
#include "request.h"

#include "base/loader.h"
#include "base/units.h"
#include "catalog/choice.h"
#include "cli/commands.h"
#include "table/duckdb/library.h"

#define FUNCTION(name) static PyObject *name(G_GNUC_UNUSED PyObject *module, G_GNUC_UNUSED PyObject *argument)

FUNCTION(version) {
    return PyUnicode_FromString(sinter_version());
}

FUNCTION(operations) {
    char *text = sinter_operations();
    PyObject *result = PyUnicode_FromString(text);
    sinter_free(text);
    return result;
}

FUNCTION(is_forked) {
    return PyBool_FromLong(!py_process_is_ours());
}

FUNCTION(offer_duckdb) {
    const char *file;
    if (!PyArg_Parse(argument, "y", &file))
        return NULL;
    duck_offer_module(file);
    return Py_NewRef(Py_None);
}

FUNCTION(offer_spares) {
    const char *folder;
    if (!PyArg_Parse(argument, "y", &folder))
        return NULL;
    loader_offer_spares(folder);
    return Py_NewRef(Py_None);
}

static void destroy_lake(PyObject *capsule) {
    if (py_process_is_ours())
        sinter_lake_close(PyCapsule_GetPointer(capsule, LAKE_CAPSULE));
}

// The pairs borrow from `tuple`.
static bool read_pairs(PyObject *tuple, sinter_pair **out, size_t *count) {
    *count = (size_t)PyTuple_Size(tuple);
    *out = g_new0(sinter_pair, *count);
    for (size_t i = 0; i < *count; i++)
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, (Py_ssize_t)i), "ss", &(*out)[i].key, &(*out)[i].value))
            return false;
    return true;
}

FUNCTION(open_lake) {
    sinter_lake_options options = SINTER_LAKE_OPTIONS_INIT;
    PyObject *property_tuple, *map_tuple;
    long long threads, memory_bytes, timeout_ms, max_bytes, max_requests_per_second;
    g_autofree sinter_pair *properties = NULL, *path_maps = NULL;
    if (!PyArg_ParseTuple(argument, "zzO!O!LLLzzzLL", &options.catalog, &options.catalog_name, &PyTuple_Type,
                          &property_tuple, &PyTuple_Type, &map_tuple, &threads, &memory_bytes, &timeout_ms,
                          &options.spill_folder, &options.state_folder, &options.config_file, &max_bytes,
                          &max_requests_per_second) ||
        !read_pairs(property_tuple, &properties, &options.property_count) ||
        !read_pairs(map_tuple, &path_maps, &options.path_map_count))
        return NULL;
    options.properties = properties;
    options.path_maps = path_maps;
    options.threads = threads;
    options.memory_bytes = memory_bytes;
    options.timeout_ms = timeout_ms;
    options.max_bytes = max_bytes;
    options.max_requests_per_second = max_requests_per_second;
    py_process_claim();
    sinter_lake *lake = NULL;
    sinter_error error = {""};
    sinter_status status = sinter_lake_open(&options, &lake, &error);
    return Py_BuildValue("iyN", status, error.message,
                         lake ? PyCapsule_New(lake, LAKE_CAPSULE, destroy_lake) : Py_NewRef(Py_None));
}

FUNCTION(catalog_file) {
    CatalogOptions options = {.create = true};
    if (!PyArg_ParseTuple(argument, "zz", &options.uri, &options.config_file))
        return NULL;
    g_autoptr(Arena) arena = arena_new();
    CatalogChoice choice;
    Error err; // the first operation will tell it
    bool is_file = catalog_choose_storage(arena, &options, &choice, &err) == SINTER_OK && !choice.alias &&
                   catalog_choose(arena, &options, &choice, &err) == SINTER_OK &&
                   choice.kind == CATALOG_SQL && choice.database[0] == '/';
    return is_file ? PyUnicode_DecodeFSDefault(choice.database) : Py_NewRef(Py_None);
}

FUNCTION(cancel_lake) {
    sinter_lake *lake = PyCapsule_GetPointer(argument, LAKE_CAPSULE);
    sinter_cancel(lake);
    return lake ? Py_NewRef(Py_None) : NULL;
}

static PyObject *parse_quantity(PyObject *argument, Status (*parse)(const char *, int64_t *, Error *)) {
    const char *text;
    if (!PyArg_Parse(argument, "s", &text))
        return NULL;
    int64_t number = 0;
    Error err = {0};
    Status status = parse(text, &number, &err);
    return Py_BuildValue("iyL", status, err.message, (long long)number);
}

FUNCTION(parse_size) {
    return parse_quantity(argument, units_parse_size);
}

FUNCTION(parse_duration) {
    return parse_quantity(argument, units_parse_duration);
}

static void destroy_call(PyObject *capsule) {
    if (py_process_is_ours())
        py_call_release(PyCapsule_GetPointer(capsule, CALL_CAPSULE));
}

FUNCTION(new_call) {
    PyObject *on_progress, *on_warning;
    long long timeout_ms;
    if (!PyArg_ParseTuple(argument, "OOL", &on_progress, &on_warning, &timeout_ms))
        return NULL;
    Call *call = py_call_new(on_progress == Py_None ? NULL : on_progress, on_warning, timeout_ms);
    return PyCapsule_New(call, CALL_CAPSULE, destroy_call);
}

FUNCTION(stop_call) {
    Call *call = PyCapsule_GetPointer(argument, CALL_CAPSULE);
    if (call)
        py_call_stop(call);
    return call ? Py_NewRef(Py_None) : NULL;
}

FUNCTION(table_facts) {
    const sinter_table *table = PyCapsule_GetPointer(argument, TABLE_CAPSULE);
    if (!table)
        return NULL;
    return Py_BuildValue("yyyLL", sinter_table_name(table), sinter_table_location(table),
                         sinter_table_metadata_file(table), (long long)sinter_table_version(table),
                         (long long)sinter_table_snapshot_id(table));
}

FUNCTION(table_metadata) {
    const sinter_table *table = PyCapsule_GetPointer(argument, TABLE_CAPSULE);
    return table ? Py_BuildValue("y", sinter_table_metadata(table)) : NULL;
}

FUNCTION(table_snapshot) {
    const sinter_table *table = PyCapsule_GetPointer(argument, TABLE_CAPSULE);
    return table ? Py_BuildValue("y", sinter_table_snapshot(table)) : NULL;
}

FUNCTION(table_schema) {
    const sinter_table *table = PyCapsule_GetPointer(argument, TABLE_CAPSULE);
    if (!table)
        return NULL;
    struct ArrowSchema schema;
    sinter_error error = {""};
    sinter_status status = sinter_table_schema(table, &schema, &error);
    return Py_BuildValue("iyN", status, error.message,
                         status == SINTER_OK ? py_schema_capsule(&schema) : Py_NewRef(Py_None));
}

FUNCTION(stream_is_spent) {
    return py_reader_is_spent(argument);
}

FUNCTION(stream_schema) {
    return py_reader_schema(argument);
}

FUNCTION(export_stream) {
    PyObject *reader;
    int is_watched;
    return PyArg_ParseTuple(argument, "Op", &reader, &is_watched) ? py_reader_export(reader, is_watched)
                                                                  : NULL;
}

FUNCTION(stream_failure) {
    return py_reader_failure(argument);
}

// Borrowed from a tuple of bytes, and ending with NULL. NULL after an exception.
static char **words_of(PyObject *tuple) {
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0)
        return NULL;
    g_autofree char **words = g_new0(char *, count + 1);
    for (Py_ssize_t i = 0; i < count; i++)
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(tuple, i), &words[i], NULL) < 0)
            return NULL;
    return g_steal_pointer(&words);
}

FUNCTION(run_command) {
    PyObject *arguments, *self_words;
    if (!PyArg_ParseTuple(argument, "OO", &arguments, &self_words))
        return NULL;
    g_autofree char **words = words_of(arguments);
    g_autofree char **again = words ? words_of(self_words) : NULL;
    if (!again)
        return NULL;
    PyThreadState *state = PyEval_SaveThread();
    int status = command_main((int)g_strv_length(words), words, (const char *const *)again);
    PyEval_RestoreThread(state);
    return PyLong_FromLong(status);
}

static PyMethodDef METHODS[] = {
    {"version", version, METH_NOARGS},
    {"operations", operations, METH_NOARGS},
    {"is_forked", is_forked, METH_NOARGS},
    {"offer_duckdb", offer_duckdb, METH_O},
    {"offer_spares", offer_spares, METH_O},
    {"parse_size", parse_size, METH_O},
    {"parse_duration", parse_duration, METH_O},
    {"open_lake", open_lake, METH_VARARGS},
    {"catalog_file", catalog_file, METH_VARARGS},
    {"cancel_lake", cancel_lake, METH_O},
    {"new_call", new_call, METH_VARARGS},
    {"stop_call", stop_call, METH_O},
    {"request", py_request, METH_VARARGS},
    {"table_facts", table_facts, METH_O},
    {"table_metadata", table_metadata, METH_O},
    {"table_snapshot", table_snapshot, METH_O},
    {"table_schema", table_schema, METH_O},
    {"stream_is_spent", stream_is_spent, METH_O},
    {"stream_schema", stream_schema, METH_O},
    {"export_stream", export_stream, METH_VARARGS},
    {"stream_failure", stream_failure, METH_O},
    {"run_command", run_command, METH_VARARGS},
    {0},
};

static PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, .m_name = "sinter._native", .m_size = -1,
                             .m_methods = METHODS};

PyMODINIT_FUNC PyInit__native(void) { // NOLINT(bugprone-reserved-identifier): Python fixes the name
    return PyModule_Create(&MODULE);
}
