/* A program whose use of kqueue is all in a library: consumer.c, built with -Dmain=consume. */
int consume(void);

int main(void)
{
    return consume();
}
