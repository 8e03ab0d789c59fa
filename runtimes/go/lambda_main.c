/* Go's style `lambda`. The build makes this the function's program, and puts the user's beside it.
 */
#include "native/control.h"
#include "native/lambda/style.h"

int main(void)
{
    lambda_serve(control_await_load(), ".kaon/bootstrap");
}
