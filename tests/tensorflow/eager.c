/* Makes three of each eager handle, a buffer and a function, and forgets one of each. */
#include <stdlib.h>

#include <tensorflow/c/c_api.h>
#include <tensorflow/c/eager/c_api.h>

static TF_Function *make_function(TF_Status *status)
{
	TF_Graph *graph = TF_NewGraph();
	TF_Function *function = TF_GraphToFunction(graph, "f", 0, -1, NULL, 0, NULL, 0, NULL, NULL, NULL, NULL, status);

	TF_DeleteGraph(graph);
	return function;
}

static TFE_TensorHandle *negate(TFE_Context *context, TFE_TensorHandle *input, TF_Status *status)
{
	TFE_Op *op = TFE_NewOp(context, "Neg", status);
	TFE_TensorHandle *output = input; /* a call that fails leaves it so */
	int count = 1;

	TFE_OpAddInput(op, input, status);
	TFE_Execute(op, &output, &count, status);
	TFE_DeleteOp(op);
	return TF_GetCode(status) == TF_OK ? output : NULL;
}

static void use_each(TF_DataType type, TF_Status *status, int forgets)
{
	TFE_ContextOptions *options = TFE_NewContextOptions();
	TFE_Context *context = TFE_NewContext(options, status);
	TF_Tensor *tensor = TF_AllocateTensor(type, (int64_t[]){ 4 }, 1, 4 * TF_DataTypeSize(type));
	TFE_TensorHandle *input = TFE_NewTensorHandle(tensor, status), *output = negate(context, input, status);
	TF_Function *function = make_function(status);
	TF_Buffer *buffer = TF_NewBufferFromString("x", 1);

	if (!output != (type == TF_BOOL))
		abort();
	TFE_DeleteTensorHandle(TFE_TensorHandleCopySharingTensor(input, status));
	TFE_DeleteTensorHandle(input);
	TF_DeleteTensor(tensor);
	TFE_DeleteContextOptions(options);
	if (forgets)
		return;
	TF_DeleteBuffer(buffer);
	TF_DeleteFunction(function);
	TFE_DeleteTensorHandle(output);
	TFE_DeleteContext(context);
}

int main(void)
{
	TF_Status *status = TF_NewStatus();

	use_each(TF_FLOAT, status, 0);
	use_each(TF_BOOL, status, 0);
	use_each(TF_FLOAT, status, 1);
	TF_DeleteStatus(status);
}
