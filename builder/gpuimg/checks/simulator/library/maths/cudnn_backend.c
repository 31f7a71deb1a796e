// cuDNN's backend API, which describes a graph of operations. The real cuDNN cannot finish such descriptors without a
// card, so these keep their own attributes. There is one engine with one configuration, and no workspace, knobs or
// notes.

#include <stdlib.h>
#include <string.h>

#include "descriptors.h"

struct attribute {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    int64_t count;
    char *values;
    struct attribute *next;
};

struct descriptor {
    cudnnBackendDescriptorType_t kind;
    struct attribute *attributes;  // the newest first
    _Atomic int users;             // a descriptor that holds another keeps it alive
};

static size_t size_of_value(cudnnBackendAttributeType_t type) {
    switch (type) {
    case CUDNN_TYPE_BOOLEAN:
    case CUDNN_TYPE_CHAR: return 1;
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_DOUBLE:
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_VOID_PTR:
    case CUDNN_TYPE_BACKEND_DESCRIPTOR: return 8;
    default: return 4;
    }
}

static const struct attribute *find(const struct descriptor *descriptor, cudnnBackendAttributeName_t name) {
    static int64_t zero;
    static const struct attribute absent = {.values = (char *)&zero};
    for (struct attribute *each = descriptor ? descriptor->attributes : NULL; each; each = each->next)
        if (each->name == name && each->count) return each;
    return &absent;
}

#define VALUES(Type, descriptor, name) ((Type *)find(descriptor, CUDNN_ATTR_##name)->values)
#define COUNT(descriptor, name) find(descriptor, CUDNN_ATTR_##name)->count
#define PART(of, name) (*VALUES(struct descriptor *, of, name))

// Descriptors

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t kind, cudnnBackendDescriptor_t *created) {
    struct descriptor *descriptor = malloc(sizeof *descriptor);
    *descriptor = (struct descriptor){.kind = kind, .users = 1};
    ANSWER(created, descriptor);
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t given) {
    struct descriptor *descriptor = given;
    if (!descriptor || --descriptor->users) return CUDNN_STATUS_SUCCESS;
    for (struct attribute *each = descriptor->attributes, *next; each; each = next) {
        for (int i = 0; each->type == CUDNN_TYPE_BACKEND_DESCRIPTOR && i < each->count; i++)
            cudnnBackendDestroyDescriptor(((void **)each->values)[i]);
        next = each->next;
        free(each->values);
        free(each);
    }
    free(descriptor);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t given, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count, const void *values) {
    struct descriptor *descriptor = given;
    struct attribute *attribute = malloc(sizeof *attribute);
    size_t size = count * size_of_value(type);
    *attribute = (struct attribute){name, type, count, memcpy(malloc(size), values, size), descriptor->attributes};
    descriptor->attributes = attribute;
    for (int i = 0; type == CUDNN_TYPE_BACKEND_DESCRIPTOR && i < count; i++) {
        struct descriptor *part = ((void *const *)values)[i];
        if (part) part->users++;
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t) { return CUDNN_STATUS_SUCCESS; }

// The graph of operations, from a plan, an engine's configuration, an engine or a heuristic.
static struct descriptor *graph_of(const struct descriptor *from) {
    if (!from) return NULL;
    return PART(from, ENGINE_OPERATION_GRAPH) ?: PART(from, ENGINEHEUR_OPERATION_GRAPH) ?:
           graph_of(PART(from, EXECUTION_PLAN_ENGINE_CONFIG) ?: PART(from, ENGINECFG_ENGINE));
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t room, int64_t *count, void *values) {
    bool is_number = type == CUDNN_TYPE_INT64, is_descriptor = type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
    bool is_knobs = name == CUDNN_ATTR_ENGINE_KNOB_INFO || name == CUDNN_ATTR_ENGINECFG_KNOB_CHOICES;
    if (count) *count = (is_number || is_descriptor) && !is_knobs;
    if (is_number && room) *(int64_t *)values = name == CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT;
    // Whatever the caller asks to have filled in needs to know only its graph.
    struct descriptor *graph = graph_of(descriptor);
    if (is_descriptor && !is_knobs && room && graph)
        cudnnBackendSetAttribute(*(void **)values, CUDNN_ATTR_ENGINE_OPERATION_GRAPH, type, 1, &graph);
    return CUDNN_STATUS_SUCCESS;
}

// Arguments for maths/operation_graph.py

// Its id, and its array unless it only leads from one operation to another.
static char *tensor_of(const struct descriptor *described, const struct descriptor *pointers) {
    if (!described) return array((struct array){0});
    int64_t id = *VALUES(int64_t, described, TENSOR_UNIQUE_ID);
    struct array result = {.type = number_type(*VALUES(cudnnDataType_t, described, TENSOR_DATA_TYPE))};
    for (; result.rank < COUNT(described, TENSOR_DIMENSIONS) && result.rank < MOST_AXES; result.rank++) {
        result.sizes[result.rank] = VALUES(int64_t, described, TENSOR_DIMENSIONS)[result.rank];
        result.strides[result.rank] = VALUES(int64_t, described, TENSOR_STRIDES)[result.rank];
    }
    for (int i = 0; i < COUNT(pointers, VARIANT_PACK_UNIQUE_IDS); i++)
        if (VALUES(int64_t, pointers, VARIANT_PACK_UNIQUE_IDS)[i] == id)
            result.address = VALUES(void *, pointers, VARIANT_PACK_DATA_POINTERS)[i];
    bool is_by_value = result.address && *VALUES(bool, described, TENSOR_IS_BY_VALUE);
    return LIST(integer(id), is_by_value ? number(result.address, result.type) : array(result));
}

static char *factor_of(const struct attribute *attribute, double otherwise) {
    if (!attribute->count) return real(otherwise);
    return number(attribute->values, attribute->type == CUDNN_TYPE_DOUBLE ? CUDA_R_64F : CUDA_R_32F);
}

static char *integers_of(const struct attribute *attribute) {
    char *items[attribute->count + 1];
    for (int i = 0; i < attribute->count; i++) items[i] = integer(((int64_t *)attribute->values)[i]);
    return list(attribute->count, items);
}

// The number of groups follows from the shapes.
static char *geometry_of(const struct descriptor *convolution) {
#define ALONG_AXES(name) integers_of(find(convolution, CUDNN_ATTR_CONVOLUTION_##name))
    bool is_flipped = *VALUES(cudnnConvolutionMode_t, convolution, CONVOLUTION_CONV_MODE) == CUDNN_CONVOLUTION;
    return LIST(ALONG_AXES(PRE_PADDINGS), ALONG_AXES(POST_PADDINGS), ALONG_AXES(FILTER_STRIDES), ALONG_AXES(DILATIONS),
                integer(is_flipped), integer(0));
}

static const char *pointwise_name(const struct descriptor *pointwise) {
    // Not every ReLU is the plain one.
    if (*VALUES(int64_t, pointwise, POINTWISE_RELU_LOWER_CLIP) ||
        *VALUES(int64_t, pointwise, POINTWISE_RELU_LOWER_CLIP_SLOPE))
        return "other";
    switch (*VALUES(cudnnPointwiseMode_t, pointwise, POINTWISE_MODE)) {
    case CUDNN_POINTWISE_ADD: return "add";
    case CUDNN_POINTWISE_MUL: return "multiply";
    case CUDNN_POINTWISE_IDENTITY: return "identity";
    case CUDNN_POINTWISE_RELU_FWD: return "relu";
    case CUDNN_POINTWISE_TANH_FWD: return "tanh";
    case CUDNN_POINTWISE_SIGMOID_FWD: return "sigmoid";
    default: return "other";
    }
}

// Its name, its two operands, its result, two factors, and its settings.
static char *operation_of(const struct descriptor *operation, const struct descriptor *pointers) {
#define OPERAND(name) tensor_of(PART(operation, OPERATION_##name), pointers)
#define FACTOR(name, otherwise) factor_of(find(operation, CUDNN_ATTR_OPERATION_##name), otherwise)
#define CONVOLUTION(name, PASS, FIRST, SECOND, RESULT)                                                            \
    LIST(text("\"" name "\""), OPERAND(CONVOLUTION_##PASS##_##FIRST), OPERAND(CONVOLUTION_##PASS##_##SECOND),     \
         OPERAND(CONVOLUTION_##PASS##_##RESULT), FACTOR(CONVOLUTION_##PASS##_ALPHA, 1),                           \
         FACTOR(CONVOLUTION_##PASS##_BETA, 0), geometry_of(PART(operation, OPERATION_CONVOLUTION_##PASS##_CONV_DESC)))
    switch (operation->kind) {
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR: return CONVOLUTION("forward", FORWARD, X, W, Y);
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR: return CONVOLUTION("input", BWD_DATA, W, DY, DX);
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR:
        return CONVOLUTION("filter", BWD_FILTER, X, DY, DW);
    default: break;
    }
    const struct descriptor *pointwise = PART(operation, OPERATION_POINTWISE_PW_DESCRIPTOR);
    return LIST(text("\"%s\"", pointwise ? pointwise_name(pointwise) : "other"), OPERAND(POINTWISE_XDESC),
                OPERAND(POINTWISE_BDESC), OPERAND(POINTWISE_YDESC), FACTOR(POINTWISE_ALPHA1, 1),
                FACTOR(POINTWISE_ALPHA2, 1),
                factor_of(find(pointwise, CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP), __builtin_inf()));
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t, cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t pointers) {
    const struct descriptor *graph = graph_of(plan);
    int count = COUNT(graph, OPERATIONGRAPH_OPS);
    if (!count) return gpuimg_unanswered("cudnnBackendExecute with a plan that it did not make");
    char *operations[count];
    for (int i = 0; i < count; i++)
        operations[i] = operation_of(VALUES(struct descriptor *, graph, OPERATIONGRAPH_OPS)[i], pointers);
    return COMPUTE(run_operations, list(count, operations));
}
