{{ data.absent.field }}
