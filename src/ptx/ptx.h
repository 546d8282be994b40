/* The PTX parser. It knows the grammar and resolves names. It does not know what instructions mean,
   so it accepts unknown ones. Everything that it returns lives in the module's arena. */
#ifndef CUDALUA_PTX_PTX_H
#define CUDALUA_PTX_PTX_H

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

enum {
  PTX_MAX_TEXT = 1 << 30,
  PTX_MAX_NESTING = 64,        /* of blocks, operands and initialisers */
  PTX_MAX_FUNCTIONS = 1 << 15, /* reading one kernel's traits takes a little time for each */
  PTX_MAX_AXES = 8
};

/* Byte offsets into the parsed text; `end` is one past the last. */
typedef struct PtxSpan {
  uint32_t start, end;
} PtxSpan;

typedef enum PtxSpace {
  PTX_GENERIC, /* none given */
  PTX_GLOBAL,
  PTX_SHARED,
  PTX_LOCAL,
  PTX_CONST,
  PTX_PARAM,
  PTX_REG
} PtxSpace;

/* clang-format off */
typedef enum PtxType {
  PTX_NO_TYPE, PTX_PRED,
  PTX_B8, PTX_B16, PTX_B32, PTX_B64, PTX_B128,
  PTX_U8, PTX_U16, PTX_U32, PTX_U64,
  PTX_S8, PTX_S16, PTX_S32, PTX_S64,
  PTX_F16, PTX_F16X2, PTX_BF16, PTX_BF16X2, PTX_F32, PTX_F64,
  PTX_HANDLE /* .texref, .samplerref, .surfref */
} PtxType;
/* clang-format on */

typedef struct PtxFunction PtxFunction;
typedef struct PtxVariable PtxVariable;

/* Bytes of an initialiser that hold an address, which only the loader knows. */
typedef struct PtxRelocation {
  uint64_t offset;
  uint32_t size;  /* bytes to write: 8, 4, or 1 for a masked byte as in 0xFF00(name) */
  uint32_t shift; /* write (address + addend) >> shift */
  int64_t addend;
  bool generic;                /* generic(name): the generic address, not the space's own */
  const PtxVariable *variable; /* one of these two is set */
  const PtxFunction *function;
} PtxRelocation;

/* A variable in any space, or a parameter. Plain registers are PtxRegisters instead. */
struct PtxVariable {
  const char *name;
  PtxSpace space;
  PtxType type;
  uint32_t lanes;     /* 1, or n for .vn */
  uint32_t alignment; /* never 0 */
  uint64_t size;      /* bytes; 0 for an unsized array, such as `extern __shared__` */
  int ndim;
  uint64_t shape[PTX_MAX_AXES];
  bool is_extern;
  bool is_named;            /* by an instruction or an initialiser */
  bool is_parameter;        /* in its owner's `params` or `results`, not its `variables` */
  const PtxFunction *owner; /* NULL at module scope */
  uint32_t index;           /* in the list that holds it */
  uint32_t offset;          /* of a parameter, in the buffer that holds all of its list */
  uint32_t reg;             /* of a parameter in PTX_REG: its register */
  const uint8_t *data;      /* the initialiser, little-endian; zeros follow it; may be NULL */
  uint32_t data_size;       /* at most `size` */
  const PtxRelocation *relocations;
  uint32_t relocation_count;
  PtxSpan span; /* the whole declaration, from its first directive to past its semicolon */
};

/* Only registers that are used get an index. Each scope's `%r1` is a register of its own. */
typedef struct PtxRegister {
  const char *name;
  PtxType type;
  uint32_t lanes;
} PtxRegister;

typedef struct PtxLabel {
  const char *name;
  uint32_t instruction; /* the one that follows it; may equal instruction_count */
} PtxLabel;

/* What a function takes and returns. */
typedef struct PtxSignature {
  const PtxVariable *const *params, *const *results;
  uint32_t param_count, result_count;
  uint32_t param_bytes; /* to the end of the last one */
} PtxSignature;

typedef enum PtxOperandKind {
  PTX_REGISTER,  /* `reg`; `selector` for "v.x" or "r.b0" */
  PTX_SPECIAL,   /* `name`, whole: "%tid.x", "%laneid" */
  PTX_INTEGER,   /* `bits`, in two's complement; also WARP_SZ */
  PTX_FLOAT32,   /* `bits` of a 0f literal */
  PTX_FLOAT64,   /* `bits` of a 0d or decimal literal */
  PTX_VARIABLE,  /* `variable`, plus `offset` */
  PTX_FUNCTION,  /* `function` */
  PTX_LABEL,     /* `label` */
  PTX_PROTOTYPE, /* the name of a .callprototype */
  PTX_TARGETS,   /* `items`: the labels of .branchtargets or the functions of .calltargets */
  PTX_SINK,      /* _ */
  PTX_ADDRESS,   /* [items[0] + offset]; a texture's [t, {x, y}] has more items */
  PTX_VECTOR,    /* {items} */
  PTX_LIST,      /* (items): a call's results or arguments */
  PTX_PAIR,      /* items[0] | items[1] */
  PTX_UNKNOWN    /* `name`, which nothing declares */
} PtxOperandKind;

typedef struct PtxOperand {
  PtxOperandKind kind;
  bool negated; /* !p or -r */
  bool generic; /* generic(variable) */
  uint32_t item_count;
  union {
    uint32_t reg;
    uint64_t bits;
    const char *name;
    const PtxVariable *variable;
    const PtxFunction *function;
    const PtxLabel *label;
    const struct PtxOperand *items;
  };
  int64_t offset;       /* also of a register, as in `%rd1+4` outside brackets */
  const char *selector; /* without its dot; NULL if none */
  PtxSpan span;
} PtxOperand;

typedef struct PtxLocation {
  uint32_t file, line, column;
  const struct PtxLocation *inlined_at; /* the call that it was inlined into, or NULL */
} PtxLocation;

typedef struct PtxInstruction {
  const char *opcode;           /* "ld.global.nc.v2.f32" */
  const char *mnemonic;         /* "ld" */
  const char *const *modifiers; /* "global", "nc", "v2", "f32"; "shared::cta" is one */
  uint32_t modifier_count;
  PtxSpace space; /* the first space among the modifiers */
  PtxType type;   /* the last type among them: for cvt, the source's */
  uint32_t lanes; /* 1, or n for .vn */
  bool predicated, predicate_negated;
  uint32_t predicate; /* a register */
  uint32_t operand_count;
  const PtxOperand *operands;
  const PtxLocation *location; /* the last .loc with a line; NULL if there was none */
  PtxSpan span;                /* from its predicate to past its semicolon */
} PtxInstruction;

struct PtxFunction {
  const char *name;
  uint32_t index;
  bool is_entry;
  bool defined;       /* else only declared: vprintf, malloc, __assertfail */
  bool address_taken; /* named other than as the target of a direct call */
  PtxSignature signature;
  uint32_t max_threads[3], required_threads[3]; /* .maxntid, .reqntid: all 0, or all above 0 */
  uint32_t max_registers;                       /* .maxnreg; 0 if not given */
  const PtxInstruction *instructions;
  const PtxRegister *registers;
  const PtxLabel *const *labels;       /* in the order of the text */
  const PtxVariable *const *variables; /* of all its scopes: .local, .shared, calls' .param */
  uint32_t instruction_count, register_count, label_count, variable_count;
  PtxSpan span;   /* the definition, or the first declaration if there is none */
  PtxSpan params; /* between the parameters' parentheses; empty, after the name, if it has none */
  PtxSpan body;   /* between the braces */
};

typedef struct PtxFile {
  uint32_t number;
  const char *name; /* with its escapes undone */
} PtxFile;

typedef struct PtxSection {
  const char *name; /* ".debug_info" */
  PtxSpan body;     /* between the braces, unparsed */
} PtxSection;

typedef struct PtxModule {
  const char *text; /* the module's own copy, ended by a zero */
  uint32_t length;
  uint32_t version;                    /* 83 for .version 8.3 */
  uint32_t target;                     /* 90 for sm_90 and sm_90a */
  uint32_t address_size;               /* 64 or 32 */
  uint32_t header_end;                 /* past .version, .target and .address_size */
  const PtxFunction *const *functions; /* a declaration and its definition are one */
  const PtxVariable *const *variables;
  const PtxFile *files; /* by rising number */
  const PtxSection *sections;
  uint32_t function_count, variable_count, file_count, section_count;
  struct PtxNames *names;
  Arena arena;
} PtxModule;

/* Time and memory are linear in `length`. Bad text gives ERR_COMPILE, with the line. */
Status ptx_parse(const char *text, size_t length, PtxModule **out);
void ptx_free(PtxModule *module); /* accepts NULL */

/* These give NULL for a name that the module lacks. The first two take constant time. */
const PtxFunction *ptx_function(const PtxModule *module, const char *name);
const PtxVariable *ptx_variable(const PtxModule *module, const char *name);
const PtxSection *ptx_section(const PtxModule *module, const char *name);

/* The place to show a user: the innermost one that is not inside a header of the toolkit or the
   compiler. False, with "" and 0, if the instruction has no location. */
bool ptx_source(const PtxModule *module, const PtxInstruction *instruction, const char **file,
                int *line);

/* The line of the PTX itself at a byte offset. It takes time linear in `offset`. */
int ptx_line(const PtxModule *module, uint32_t offset);

/* The name that the source gave a variable: "tile" for _ZZ6matmulPfE4tile. Cut to fit `size`. */
void ptx_plain_name(const char *symbol, char *name, size_t size);

bool ptx_is(const PtxInstruction *instruction, const char *mnemonic);
bool ptx_is_any(const PtxInstruction *instruction, const char *const mnemonics[]); /* NULL-ended */
bool ptx_is_atomic(const PtxInstruction *instruction);
bool ptx_has(const PtxInstruction *instruction, const char *modifier);

PtxType ptx_type_named(const char *name);   /* "f32"; PTX_NO_TYPE for any other word */
PtxSpace ptx_space_named(const char *name); /* "shared", "shared::cta"; else PTX_GENERIC */
const char *ptx_type_name(PtxType type);
uint32_t ptx_type_size(PtxType type); /* 0 for PTX_NO_TYPE, 1 for PTX_PRED */

/* The parts of a `call`. The lists are never NULL, but may be empty. */
typedef struct PtxCall {
  const PtxOperand *results, *arguments; /* PTX_LIST */
  const PtxOperand *target;              /* PTX_FUNCTION, or PTX_REGISTER for an indirect call */
} PtxCall;

/* False if the instruction is not a call with a target. */
bool ptx_call(const PtxInstruction *instruction, PtxCall *call);

/* Visits the successors of a node in the call graph. Node i is function i. All indirect calls go to
   one more node, number `function_count`, which calls all whose address is taken. */
void ptx_each_callee(const PtxModule *module, uint32_t node,
                     void (*visit)(void *data, uint32_t node), void *data);

/* Sets reached[f->index] for `entry` and each function that it can call; an indirect call can
   reach any whose address is taken. `reached` has function_count items, all false at first. */
Status ptx_reach(const PtxModule *module, const PtxFunction *entry, bool *reached);

#endif
