#include "bindings/array/lcomplex.h"

#include "bindings/array/array_parts.h"
#include "bindings/array/element.h"

#include <complex.h>
#include <math.h>

typedef double complex Complex;

/* Unlike `re + im * I`, this keeps infinities and the signs of zeros. */
static Complex from_parts(double re, double im) {
  Complex z;
  memcpy(&z, (double[]){re, im}, sizeof z);
  return z;
}

void push_complex(lua_State *L, double re, double im) {
  ComplexObject *z = push_object(L, find_state(L), &complex_class);
  z->re = re;
  z->im = im;
}

static int push_result(lua_State *L, Complex z) {
  push_complex(L, creal(z), cimag(z));
  return 1;
}

static Complex check_complex(lua_State *L, int index) {
  const ComplexObject *z = test_complex(L, index);
  if (z) return from_parts(z->re, z->im);
  Complex other;
  if (element_store(L, index, dtype_scalar(DTYPE_COMPLEX128), &other, NULL) != OK)
    raise_error(L, "arithmetic on a complex number %s", failure_text());
  return other;
}

static Complex add(Complex x, Complex y) { return x + y; }
static Complex subtract(Complex x, Complex y) { return x - y; }

/* With doubles, a part that overflows would make the other a NaN. */
static Complex divide(Complex x, Complex y) { return (Complex)((long double complex)x / y); }

/* C's own product turns some NaNs into infinities, which arrays and NumPy do not. */
static Complex multiply(Complex x, Complex y) {
  return from_parts(creal(x) * creal(y) - cimag(x) * cimag(y),
                    creal(x) * cimag(y) + cimag(x) * creal(y));
}

/* As complex_pow in kernels/complex.cuh. */
static Complex power(Complex x, Complex y) {
  double n = fabs(creal(y));
  if (y == 0) return 1;
  if (x == 0) return creal(y) > 0 ? 0 : from_parts(NAN, NAN);
  if (cimag(y) != 0 || n != trunc(n) || n >= 100) return cpow(x, y);
  int bits = (int)n;
  for (; bits % 2 == 0; bits /= 2) x = multiply(x, x);
  Complex product = x;
  while (bits /= 2) {
    x = multiply(x, x);
    if (bits % 2) product = multiply(product, x);
  }
  return creal(y) < 0 ? divide(1, product) : product;
}

/* Lua asks the left operand first, so `z * a` comes here on its way to the array. */
static int operate(lua_State *L, const char *event, Complex (*function)(Complex, Complex)) {
  if (test_array(L, 2) && luaL_getmetafield(L, 2, event) != LUA_TNIL) {
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 1, 1);
    return 1;
  }
  Complex x = check_complex(L, 1);
  return push_result(L, function(x, check_complex(L, 2)));
}

static int complex_add(lua_State *L) { return operate(L, "__add", add); }
static int complex_sub(lua_State *L) { return operate(L, "__sub", subtract); }
static int complex_mul(lua_State *L) { return operate(L, "__mul", multiply); }
static int complex_div(lua_State *L) { return operate(L, "__div", divide); }
static int complex_pow(lua_State *L) { return operate(L, "__pow", power); }
static int complex_unm(lua_State *L) { return push_result(L, -check_complex(L, 1)); }

static int complex_eq(lua_State *L) {
  const ComplexObject *x = test_complex(L, 1), *y = test_complex(L, 2);
  lua_pushboolean(L, x && y && x->re == y->re && x->im == y->im);
  return 1;
}

static int refuse_order(lua_State *L) {
  raise_error(L, "complex numbers have no order; compare their .re, or their cuda.abs");
}

static int refuse_rounding(lua_State *L) {
  raise_error(L, "%% and // are not defined for complex numbers; use .re or cuda.abs");
}

static int complex_tostring(lua_State *L) {
  Complex z = check_complex(L, 1);
  push_complex_text(L, creal(z), cimag(z), dtype_scalar(DTYPE_FLOAT64)->digits);
  return 1;
}

static int complex_concat(lua_State *L) {
  for (int index = 1; index <= 2; index++) {
    if (!lua_isstring(L, index) && !test_complex(L, index))
      raise_error(L, "cannot concatenate a complex number and %s", describe_value(L, index).text);
    luaL_tolstring(L, index, NULL);
  }
  lua_concat(L, 2);
  return 1;
}

static int get_re(lua_State *L) {
  lua_pushnumber(L, creal(check_complex(L, 1)));
  return 1;
}

static int get_im(lua_State *L) {
  lua_pushnumber(L, cimag(check_complex(L, 1)));
  return 1;
}

static const luaL_Reg properties[] = {{"re", get_re}, {"im", get_im}, {NULL, NULL}};

static const luaL_Reg metamethods[] = {
    {"__add", complex_add},       {"__sub", complex_sub},
    {"__mul", complex_mul},       {"__div", complex_div},
    {"__pow", complex_pow},       {"__unm", complex_unm},
    {"__eq", complex_eq},         {"__lt", refuse_order},
    {"__le", refuse_order},       {"__tostring", complex_tostring},
    {"__concat", complex_concat}, {"__mod", refuse_rounding},
    {"__idiv", refuse_rounding},  {NULL, NULL}};

const Class complex_class = {.name = "complex",
                             .size = sizeof(ComplexObject),
                             .properties = properties,
                             .metamethods = metamethods};

static const struct {
  const char *name;
  Complex (*function)(Complex);
} libm[] = {{"sqrt", csqrt},   {"exp", cexp},     {"log", clog},    {"sin", csin},
            {"cos", ccos},     {"tan", ctan},     {"asin", casin},  {"acos", cacos},
            {"atan", catan},   {"sinh", csinh},   {"cosh", ccosh},  {"tanh", ctanh},
            {"asinh", casinh}, {"acosh", cacosh}, {"atanh", catanh}};

static int call_libm(lua_State *L) {
  return push_result(L, libm[lua_tointeger(L, lua_upvalueindex(1))].function(check_complex(L, 1)));
}

/* core.complex.new(re, im) -> complex */
static int new_complex(lua_State *L) {
  push_complex(L, luaL_checknumber(L, 1), luaL_checknumber(L, 2));
  return 1;
}

void open_complex(lua_State *L) {
  define_class(L, &complex_class);
  lua_createtable(L, 0, COUNT_OF(libm) + 1);
  lua_pushcfunction(L, new_complex);
  lua_setfield(L, -2, "new");
  for (size_t i = 0; i < COUNT_OF(libm); i++) {
    lua_pushinteger(L, (lua_Integer)i);
    lua_pushcclosure(L, call_libm, 1);
    lua_setfield(L, -2, libm[i].name);
  }
  lua_setfield(L, -2, "complex");
}
