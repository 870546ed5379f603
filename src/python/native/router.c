/* Router: stands in for one of a framework's matrix products, such as addmm(addend, a, b, out=c). Python decides once
 * for each signature of the operands what is to be done, and that Route is then followed here. */
#include "native.h"

#include <structmember.h>

enum { MAX_OPERANDS = 8, MAX_OPTIONS = 12, CODE_BITS = 5, OTHER = 31 };

typedef struct {
  PyObject ob_base;
  PyObject *call;                     /* or None, to leave the product to the framework */
  PyObject *order;                    /* bytes: for each of the call's buffers, its place among the operands */
  PyObject *new_output, *new_scratch; /* functions that give arrays; the second may be None */
  PyObject *choose;                   /* or None; a function of B that gives (Route, prepared address), or None */
  PyObject *is_constant; /* None unless the call reads B early; a function of B that tells whether it may */
  uint64_t calls, hits;
} route;

typedef struct {
  PyObject ob_base;
  PyObject *original; /* the framework's own function */
  PyObject *routes;   /* a dict from a signature to its Route */
  PyObject *resolve;  /* gives the Route of a signature that is not there */
  PyObject *stand_in; /* or None; a function of B that gives the object to read in its place */
  PyObject *codes;    /* a dict from an option's value to its code */
  Py_ssize_t place_of_b;
  unsigned int array_options; /* a bit for each option that takes an array */
} router;

static PyObject *new_route(PyTypeObject *type, PyObject *args, PyObject *keywords) {
  static char *names[] = {"call", "order", "new_output", "new_scratch", "is_constant", "choose", NULL};
  PyObject *call = Py_None, *order = Py_None, *new_output = Py_None, *new_scratch = Py_None, *choose = Py_None;
  PyObject *is_constant = Py_None;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "|O!SOOOO", names, tt_call_type, &call, &order, &new_output,
                                   &new_scratch, &is_constant, &choose))
    return NULL;
  route *self = (route *)PyType_GenericAlloc(type, 0);
  if (!self) return NULL;
  self->call = Py_NewRef(call);
  self->order = Py_NewRef(order);
  self->new_output = Py_NewRef(new_output);
  self->new_scratch = Py_NewRef(new_scratch);
  self->is_constant = Py_NewRef(is_constant);
  self->choose = Py_NewRef(choose);
  return &self->ob_base;
}

static void free_route(PyObject *object) {
  const route *self = (route *)object;
  PyObject *const held[] = {self->call,        self->order,       self->new_output,
                            self->new_scratch, self->is_constant, self->choose};
  for (size_t i = 0; i < sizeof held / sizeof(PyObject *); i++) Py_DECREF(held[i]);
  tt_python_free(object);
}

static PyObject *new_router(PyTypeObject *type, PyObject *args, PyObject *keywords) {
  (void)keywords;
  PyObject *original = NULL, *routes = NULL, *resolve = NULL, *stand_in = NULL, *codes = NULL;
  unsigned char place_of_b = 0;
  unsigned int array_options = 0;
  if (!PyArg_ParseTuple(args, "OO!OObIO!", &original, &PyDict_Type, &routes, &resolve, &stand_in, &place_of_b,
                        &array_options, &PyDict_Type, &codes))
    return NULL;
  if (place_of_b != 1 && place_of_b != 2) return PyErr_Format(PyExc_ValueError, "B must come second or third");
  router *self = (router *)PyType_GenericAlloc(type, 0);
  if (!self) return NULL;
  self->original = Py_NewRef(original);
  self->routes = Py_NewRef(routes);
  self->resolve = Py_NewRef(resolve);
  self->stand_in = Py_NewRef(stand_in);
  self->codes = Py_NewRef(codes);
  self->place_of_b = place_of_b;
  self->array_options = array_options;
  return &self->ob_base;
}

static void free_router(PyObject *object) {
  const router *self = (router *)object;
  PyObject *const held[] = {self->original, self->routes, self->resolve, self->stand_in, self->codes};
  for (size_t i = 0; i < sizeof held / sizeof(PyObject *); i++) Py_DECREF(held[i]);
  tt_python_free(object);
}

/* The operands of one call, which are borrowed: the inputs in their order, and then the output. */
typedef struct {
  PyObject *a, *b, *out;
  tt_array arrays[MAX_OPERANDS];
  size_t inputs;
  int64_t mark; /* of the signature: a bit that says that a factor is not 1, and then each option's code */
} operands;

/* Any keyword but `out` is a factor, such as alpha. */
static bool read_keywords(PyObject *keywords, operands *given) {
  PyObject *name = NULL, *value = NULL;
  given->out = NULL;
  given->mark = 0;
  for (Py_ssize_t at = 0; keywords && PyDict_Next(keywords, &at, &name, &value);) {
    if (PyUnicode_CompareWithASCIIString(name, "out") == 0)
      given->out = value;
    else if (PyFloat_AsDouble(value) != 1)
      given->mark = 1;
  }
  return !given->mark || !PyErr_Occurred();
}

static bool read_b(const router *self, PyObject *b, tt_array *array) {
  if (self->stand_in == Py_None) return tt_array_read(b, array);
  PyObject *stand_in = PyObject_CallFunctionObjArgs(self->stand_in, b, NULL);
  const bool ok = stand_in && tt_array_read(stand_in, array);
  Py_XDECREF(stand_in);
  return ok;
}

/* An option is a positional argument after B. Its code is 0 for None, False or an empty list, as for a default that is
 * left out; 1 for an array; and else what `codes` has, or OTHER. A list of one item stands for that item. */
static bool read_option(const router *self, PyObject *value, Py_ssize_t place, operands *given) {
  const Py_ssize_t items = PyList_CheckExact(value) ? PyList_Size(value) : -1;
  if (value == Py_None || value == Py_False || items == 0) return true;
  if (items == 1) value = PyList_GetItem(value, 0);
  const bool is_array = items < 2 && (self->array_options >> place & 1);
  PyObject *code = is_array || items > 1 ? NULL : PyDict_GetItem(self->codes, value);
  given->mark |= (int64_t)(is_array ? 1 : code ? PyLong_AsLong(code) : OTHER) << (1 + CODE_BITS * place);
  return !is_array || (given->inputs < MAX_OPERANDS - 1 && tt_array_read(value, &given->arrays[given->inputs++]));
}

/* False if this call cannot be routed, with or without an exception. */
static bool read_operands(const router *self, PyObject *args, PyObject *keywords, operands *given) {
  const Py_ssize_t inputs = self->place_of_b + 1, options = PyTuple_Size(args) - inputs;
  if (options < 0 || options > MAX_OPTIONS || !read_keywords(keywords, given)) return false;
  given->inputs = (size_t)inputs;
  given->a = PyTuple_GetItem(args, inputs - 2);
  given->b = PyTuple_GetItem(args, inputs - 1);
  for (Py_ssize_t i = 0; i < inputs - 1; i++)
    if (!tt_array_read(PyTuple_GetItem(args, i), &given->arrays[i])) return false;
  for (Py_ssize_t i = 0; i < options; i++)
    if (!read_option(self, PyTuple_GetItem(args, inputs + i), i, given)) return false;
  return read_b(self, given->b, &given->arrays[inputs - 1]) &&
         (!given->out || tt_array_read(given->out, &given->arrays[given->inputs]));
}

static bool writes_an_input(const operands *given) {
  for (size_t i = 0; given->out && i < given->inputs; i++)
    if (tt_arrays_overlap(&given->arrays[i], &given->arrays[given->inputs])) return true;
  return false;
}

static route *find_route(const router *self, const operands *given) {
  PyObject *signature = tt_array_signature(given->mark, given->arrays, given->inputs + (given->out != NULL));
  if (!signature) return NULL;
  PyObject *found = Py_XNewRef(PyDict_GetItem(self->routes, signature));
  if (!found) found = PyObject_CallFunctionObjArgs(self->resolve, signature, NULL);
  Py_DECREF(signature);
  if (!found || Py_IS_TYPE(found, tt_route_type)) return (route *)found;
  Py_DECREF(found);
  PyErr_SetString(PyExc_TypeError, "a signature must lead to a Route");
  return NULL;
}

/* The kernel in front may have written B, unless this is a graph and B is a weight. Only a graph gains much by it. */
static bool decide_overlap(const route *way, PyObject *b, tt_call_options *options) {
  options->no_overlap = way->is_constant != Py_None;
  if (!options->no_overlap || !tt_is_capturing(options->stream)) return true;
  PyObject *answer = PyObject_CallFunctionObjArgs(way->is_constant, b, NULL);
  options->no_overlap = answer != Py_True;
  Py_XDECREF(answer);
  return answer != NULL;
}

static bool launch(const route *way, operands *given, PyObject *out, PyObject *scratch, void *prepared) {
  tt_array room = {.address = NULL};
  tt_call_options options = {.prepared = prepared};
  const char *order = PyBytes_AsString(way->order);
  if (!order || (scratch != Py_None && !tt_array_read(scratch, &room)) ||
      (!given->out && !tt_array_read(out, &given->arrays[given->inputs])) ||
      !tt_array_stream(given->a, &given->arrays[0], &options.stream) || !decide_overlap(way, given->b, &options))
    return false;
  options.scratch = room.address;
  char *addresses[MAX_OPERANDS];
  size_t count = 0;
  for (; count <= given->inputs && (size_t)order[count] <= given->inputs; count++)
    addresses[count] = given->arrays[(size_t)order[count]].address;
  return tt_call_run(way->call, addresses, count, &options);
}

/* The scratch goes back to the framework's allocator at once, which keeps it for this stream or for this graph. */
static PyObject *follow(const route *way, operands *given, void *prepared) {
  PyObject *out = given->out ? Py_NewRef(given->out) : PyObject_CallNoArgs(way->new_output), *scratch = NULL;
  if (out) scratch = way->new_scratch == Py_None ? Py_NewRef(Py_None) : PyObject_CallNoArgs(way->new_scratch);
  if (!scratch || !launch(way, given, out, scratch, prepared)) Py_CLEAR(out);
  Py_XDECREF(scratch);
  return out;
}

/* Gives the product, None to leave it to the framework, or NULL with an exception. */
static PyObject *serve(const route *way, operands *given) {
  if ((way->call == Py_None && way->choose == Py_None) || writes_an_input(given)) return Py_NewRef(Py_None);
  if (way->choose == Py_None) return follow(way, given, NULL);
  PyObject *choice = PyObject_CallFunctionObjArgs(way->choose, given->b, NULL), *chosen = NULL, *address = NULL;
  if (!choice || choice == Py_None) return choice;
  PyObject *out = PyArg_ParseTuple(choice, "O!O!", tt_route_type, &chosen, &PyLong_Type, &address)
                      ? follow((route *)chosen, given, PyLong_AsVoidPtr(address))
                      : NULL;
  Py_DECREF(choice);
  return out;
}

static PyObject *call_router(PyObject *object, PyObject *args, PyObject *keywords) {
  const router *self = (router *)object;
  operands given;
  if (read_operands(self, args, keywords, &given)) {
    route *way = find_route(self, &given);
    if (!way) return NULL;
    PyObject *out = serve(way, &given);
    way->calls++;
    way->hits += out && out != Py_None;
    Py_DECREF(way);
    if (out != Py_None) return out;
    Py_DECREF(out);
  } else if (PyErr_Occurred()) {
    /* What DLPack cannot describe is left to the framework, but Ctrl-C must get through. */
    if (!PyErr_ExceptionMatches(PyExc_Exception)) return NULL;
    PyErr_Clear();
  }
  return PyObject_Call(self->original, args, keywords);
}

static PyMemberDef route_members[] = {{"calls", T_ULONGLONG, offsetof(route, calls), READONLY, NULL},
                                      {"hits", T_ULONGLONG, offsetof(route, hits), READONLY, NULL},
                                      {NULL, 0, 0, 0, NULL}};

static PyType_Slot route_slots[] = {
    {Py_tp_new, (void *)new_route}, {Py_tp_dealloc, (void *)free_route}, {Py_tp_members, route_members}, {0, NULL}};

static PyType_Slot router_slots[] = {{Py_tp_new, (void *)new_router},
                                     {Py_tp_dealloc, (void *)free_router},
                                     {Py_tp_call, (void *)call_router},
                                     {0, NULL}};

PyType_Spec tt_route_spec = {"tiletune._native.Route", sizeof(route), 0, Py_TPFLAGS_DEFAULT, route_slots};
PyType_Spec tt_router_spec = {"tiletune._native.Router", sizeof(router), 0, Py_TPFLAGS_DEFAULT, router_slots};
