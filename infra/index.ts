import * as pulumi from "@pulumi/pulumi";
import { VirtualHost } from "pulumi-rabbitmq-delay";
import { deadLetters } from "./dead-letters";
import { dockerBroker } from "./docker-broker";
import { orderTimeout } from "./order-timeout";
import { perMessageDelay } from "./per-message-delay";
import { twoTiers } from "./two-tiers";

const config = new pulumi.Config();
const image = config.get("dockerImage");

const shop = new VirtualHost("shop", { name: config.get("vhost"), broker: image ? dockerBroker(image) : undefined });

orderTimeout(shop, config);
twoTiers(shop, config);
deadLetters(shop, config);
perMessageDelay(shop, config);

export const vhost = shop.name;
