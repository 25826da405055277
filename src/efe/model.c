// A Gaussian model's tables on its devices.
#include "core/router.h"
#include "efe/efe.h"

ga_status ga_efe_stage(ga_job *job, const ga_efe_model *model, ga_view tables[GA_EFE_TABLES]) {
  const bool on_cpu = ga_is_cpu(job->device);
  ga_buffer **kept = model->cache->tables[on_cpu ? GA_MAX_GPUS : job->device->ordinal];
  for (int i = 0; i < GA_EFE_TABLES; i++) {
    const ga_operand *table = &model->tables[i];
    const ga_dtype dtype = i < GA_BY_STATE ? model->dtype : GA_F64;
    if (on_cpu && dtype == GA_F64) {
      GA_TRY(ga_job_stage(job, table, &tables[i]));
      continue;
    }
    if (!kept[i] || kept[i]->view.length != table->length || kept[i]->view.dtype != dtype) {
      ga_buffer *copy = NULL;
      GA_TRY(ga_job_allocate(job, dtype, table->length, &copy));
      GA_TRY(ga_job_transfer(job, table, copy->view));
      ga_buffer_release(kept[i]);
      kept[i] = ga_buffer_retain(copy);
    }
    tables[i] = kept[i]->view;
  }
  return GA_OK;
}

static ga_status place_task(ga_job *job, void *model) {
  ga_view tables[GA_EFE_TABLES];
  return ga_efe_stage(job, model, tables);
}

ga_status ga_efe_place(ga_efe_model *model, ga_device *device) {
  model->cache->device = device;
  ga_operation operation = {
      .name = "efe_model", .family = "efe", .device = device, .task = place_task, .plan = model};
  return ga_run(&operation, NULL);
}

void ga_efe_cache_clear(void *record) {
  ga_efe_cache *cache = record;
  for (int device = 0; device <= GA_MAX_GPUS; device++) {
    for (int i = 0; i < GA_EFE_TABLES; i++) {
      ga_buffer_release(cache->tables[device][i]);
    }
  }
}
