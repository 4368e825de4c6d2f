/* Keeps the best of several scores. The first of equals wins. */

typedef struct {
    int32_t best;
#if HCC_HAS_RIVALS
    int32_t rival; /* the best score of any other entrant */
#endif
    unsigned winner;
} hcc_race_t;

static HCC_INLINE void hcc_start(hcc_race_t *race)
{
    race->best = INT32_MIN;
#if HCC_HAS_RIVALS
    race->rival = INT32_MIN;
#endif
    race->winner = 0;
}

#if HCC_HAS_RIVALS
static void hcc_enter(hcc_race_t *race, unsigned entrant, int32_t score)
{
    if (score > race->best) {
        if (entrant != race->winner) {
            race->rival = race->best;
        }
        race->best = score;
        race->winner = entrant;
    } else if (score > race->rival && entrant != race->winner) {
        race->rival = score;
    }
}

static uint32_t hcc_lead(const hcc_race_t *race)
{
    return race->rival == INT32_MIN ? UINT32_MAX : (uint32_t)race->best - (uint32_t)race->rival;
}
#else
static HCC_INLINE void hcc_enter(hcc_race_t *race, unsigned entrant, int32_t score)
{
    if (score > race->best) {
        race->best = score;
        race->winner = entrant;
    }
}
#endif
