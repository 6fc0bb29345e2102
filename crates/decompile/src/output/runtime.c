#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define FAILURE_STATUS 70
#define MAX_CALL_DEPTH 20000
#define BLANK 32

typedef struct { word *values; size_t length, capacity; } Stack;
/* A cell outside the array. */
typedef struct { word x, y; cell value; char is_used; } Entry;

static cell dense_cells[DENSE_HEIGHT][DENSE_WIDTH];
static Entry *entries;
static size_t entry_count, entry_capacity;
static Stack stack, *under_stacks;
static size_t under_stack_count, under_stack_capacity;
static uint64_t random_state;
static int call_depth;
word storage_offset[2], results[256], has_failed;

static inline void quit(word status) {
    exit(fflush(stdout) == 0 ? (int)(status & 255) : FAILURE_STATUS);
}

static inline void fail(const char *message) {
    fflush(stdout);
    fprintf(stderr, "error: %s\n", message);
    exit(FAILURE_STATUS);
}

static inline void *check_allocation(void *pointer) {
    if (!pointer) fail("out of memory");
    return pointer;
}

static inline void enter_call(const char *message) {
    if (++call_depth > MAX_CALL_DEPTH) fail(message);
}

/* Arithmetic wraps, which is defined only for unsigned types. */
static inline word add(word a, word b) { return WRAP((uint64_t)a + (uint64_t)b); }
static inline word subtract(word a, word b) { return WRAP((uint64_t)a - (uint64_t)b); }
static inline word multiply(word a, word b) { return WRAP((uint64_t)a * (uint64_t)b); }
static inline word divide(word a, word b) { return b == 0 ? 0 : b == -1 ? subtract(0, a) : WRAP(a / b); }
static inline word compute_remainder(word a, word b) { return b == 0 || b == -1 ? 0 : WRAP(a % b); }

/* WyRand, as in `funge run`. `count` is 2 or 4, so no rejection sampling is needed. */
static inline word choose_random(word count) {
    uint64_t a = random_state += UINT64_C(0x2d358dccaa6c78a5), b = a ^ UINT64_C(0x8bb84b93962eacc9);
    uint64_t mask = 0xffffffff, middle = (a >> 32) * (b & mask) + ((a & mask) * (b & mask) >> 32);
    uint64_t carry = ((a & mask) * (b >> 32) + (middle & mask)) >> 32;
    uint64_t high = (a >> 32) * (b >> 32) + (middle >> 32) + carry;
    return (word)(((a * b ^ high) & mask) * (uint64_t)count >> 32);
}

static inline void push_to(Stack *target, word value) {
    if (target->length == target->capacity) {
        target->capacity = 2 * target->capacity + 16;
        target->values = check_allocation(realloc(target->values, target->capacity * sizeof(word)));
    }
    target->values[target->length++] = value;
}

static inline word pop_from(Stack *source) { return source->length ? source->values[--source->length] : 0; }
static inline void push(word value) { push_to(&stack, value); }
static inline word pop(void) { return pop_from(&stack); }
static inline void clear_stack(void) { stack.length = 0; }

/* Moves `count` values in their order, with zeros on underflow. */
static inline void move_values(Stack *source, Stack *target, word count) {
    size_t start;
    for (; count > (word)source->length; count--) push_to(target, 0);
    if (count <= 0) return;
    start = source->length - (size_t)count;
    for (size_t index = start; index < source->length; index++) push_to(target, source->values[index]);
    source->length = start;
}

static inline void begin_block(word count, word x, word y) {
    Stack top = {0, 0, 0};
    move_values(&stack, &top, count);
    for (; count < 0; count++) push(0);
    for (int axis = 0; axis < DIMENSION_COUNT; axis++) push(WRAP(storage_offset[axis]));
    storage_offset[0] = x, storage_offset[1] = y;
    if (under_stack_count == under_stack_capacity) {
        under_stack_capacity = 2 * under_stack_capacity + 16;
        under_stacks = check_allocation(realloc(under_stacks, under_stack_capacity * sizeof(Stack)));
    }
    under_stacks[under_stack_count++] = stack;
    stack = top;
}

static inline void end_block(word count) {
    Stack top = stack;
    stack = under_stacks[--under_stack_count];
    storage_offset[1] = DIMENSION_COUNT > 1 ? pop() : 0;
    storage_offset[0] = pop();
    for (; count < 0 && stack.length; count++) pop();
    move_values(&top, &stack, count);
    free(top.values);
}

static inline void transfer_under(word count) {
    Stack *under_stack = &under_stacks[under_stack_count - 1];
    for (; count > 0; count--) push(pop_from(under_stack));
    for (; count < 0; count++) push_to(under_stack, pop());
}

static inline int is_inside(word x, word y, word width, word height) {
    return (uint64_t)x < (uint64_t)width && (uint64_t)y < (uint64_t)height;
}

/* The entry of a cell, or the unused one that it would take. */
static inline Entry *find_entry(word x, word y) {
    uint64_t hash = ((uint64_t)x * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)y) * UINT64_C(0xd6e8feb86659fd93);
    for (size_t index = (size_t)(hash >> 32);; index++) {
        Entry *entry = &entries[index & (entry_capacity - 1)];
        if (!entry->is_used || (entry->x == x && entry->y == y)) return entry;
    }
}

static word load_sparse(word x, word y) {
    Entry *entry = entry_count ? find_entry(x, y) : 0;
    if (!IS_98 && !is_inside(x, y, TORUS_WIDTH, TORUS_HEIGHT)) return 0;
    return entry && entry->is_used ? entry->value : BLANK;
}

static void store_sparse(word x, word y, word value) {
    Entry *entry;
    if (!IS_98 && !is_inside(x, y, TORUS_WIDTH, TORUS_HEIGHT)) return;
    if (2 * entry_count >= entry_capacity) {
        Entry *old_entries = entries;
        size_t old_capacity = entry_capacity;
        entry_capacity = old_capacity ? 2 * old_capacity : 64;
        entries = check_allocation(calloc(entry_capacity, sizeof(Entry)));
        for (size_t index = 0; index < old_capacity; index++) {
            if (old_entries[index].is_used) *find_entry(old_entries[index].x, old_entries[index].y) = old_entries[index];
        }
        free(old_entries);
    }
    entry = find_entry(x, y);
    entry_count += !entry->is_used;
    *entry = (Entry){x, y, (cell)value, 1};
}

static inline word load_cell(word x, word y) {
    return is_inside(x, y, DENSE_WIDTH, DENSE_HEIGHT) ? dense_cells[y][x] : load_sparse(x, y);
}

static inline word load(word x, word y) { return WRAP(load_cell(x, y)); }

static inline void store(word x, word y, word value) {
    if (is_inside(x, y, DENSE_WIDTH, DENSE_HEIGHT)) dense_cells[y][x] = (cell)value;
    else store_sparse(x, y, value);
}

static inline int is_guarded(word x, word y) {
    int low = 0, high = GUARDED_CELL_COUNT;
    while (low < high) {
        int middle = low + (high - low) / 2;
        const word *guarded = guarded_cells[middle];
        if (guarded[0] == x && guarded[1] == y) return 1;
        if (guarded[1] < y || (guarded[1] == y && guarded[0] < x)) low = middle + 1;
        else high = middle;
    }
    if (x >= MIN_X && x <= MAX_X && y >= MIN_Y && y <= MAX_Y) return 0;
    for (int index = 0; index < GUARDED_LINE_COUNT; index++) {
        const word *line = guarded_lines[index];
        if (((uint64_t)x - line[0]) * line[3] == ((uint64_t)y - line[1]) * line[2]) return 1;
    }
    return 0;
}

static inline void store_guarded(word x, word y, word value, const char *message) {
    if (load_cell(x, y) != (cell)value && is_guarded(x, y)) fail(message);
    store(x, y, value);
}

static inline void print(const char *bytes, size_t length) { fwrite(bytes, 1, length, stdout); }
static inline void print_int(word value) { printf("%" PRId64 " ", value); }
static inline void print_char(word value) { putchar((unsigned char)value); }
static inline void print_stack(void) { for (word value; (value = pop()) != 0;) print_char(value); }

static inline int peek_byte(void) {
    fflush(stdout);
    return ungetc(getchar(), stdin);
}

static inline int is_digit(int byte) { return byte >= '0' && byte <= '9'; }

static inline word read_char(void) {
    has_failed = peek_byte() == EOF;
    return has_failed ? -1 : (cell)getchar();
}

/* As `scanf("%ld")`, saturating. Leaves `number` unchanged if there are no digits. */
static inline int scan_number(word *number) {
    int byte, is_negative;
    while ((byte = peek_byte()) == ' ' || (byte >= '\t' && byte <= '\r')) getchar();
    is_negative = byte == '-';
    if (byte == '+' || byte == '-') getchar();
    if (!is_digit(peek_byte())) return 0;
    for (*number = 0; is_digit(peek_byte());) {
        int digit = getchar() - '0';
        if (is_negative) *number = *number < (INT64_MIN + digit) / 10 ? INT64_MIN : *number * 10 - digit;
        else *number = *number > (INT64_MAX - digit) / 10 ? INT64_MAX : *number * 10 + digit;
    }
    return 1;
}

static inline word read_int(void) {
    word number = 0;
    int byte;
    if (IS_98) {
        while ((byte = peek_byte()) != EOF && !is_digit(byte)) getchar();
        has_failed = byte == EOF;
        while (is_digit(byte = peek_byte()) && number <= (MAX_WORD - (byte - '0')) / 10) {
            number = number * 10 + (getchar() - '0');
        }
    } else {
        has_failed = !scan_number(&number);
    }
    if (has_failed) return -1;
    if (CONSUMES_LINE_END && peek_byte() == '\r') getchar();
    if (CONSUMES_LINE_END && peek_byte() == '\n') getchar();
    return WRAP(number);
}

static inline word divide_or_prompt(word a, word b) {
    if (b != 0) return divide(a, b);
    printf("What do you want %" PRId64 "/0 to be? ", a);
    scan_number(&a);
    return WRAP(a);
}

static void initialize_runtime(int argc, char **argv) {
    random_state = argc > 1 ? strtoull(argv[1], 0, 10) : (uint64_t)time(0) ^ (uintptr_t)&argc;
    for (word y = 0; y < DENSE_HEIGHT; y++) {
        for (word x = 0; x < DENSE_WIDTH; x++) dense_cells[y][x] = BLANK;
    }
    for (int index = 0; rows[index].length >= 0; index++) {
        for (word x = 0; x < rows[index].length; x++) {
            store(rows[index].x + x, rows[index].y, (unsigned char)rows[index].bytes[x]);
        }
    }
}
