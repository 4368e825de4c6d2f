/* This kernel reads its inputs where they are, so it needs no room to arrange them in. */
typedef int16_t hcc_operand_t;
#define HCC_ROOM(count) 1
#define hcc_arrange(room, values, count) ((void)(room), (values))
